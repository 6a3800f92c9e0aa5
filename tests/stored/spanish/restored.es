Aprobación del Acta de la sesión anterior El Acta de la sesión de ayer ha sido distribuida.
Quisiera añadir que el vuelo desde el aeropuerto de Schipol en Amsterdam se retrasó también y al final se anuló.
Se nos envió por otro vuelo al aeropuerto de Basilea-Mulhouse.
Ese tipo de servicio y la dificultad con que tropieza para venir un lunes a Estrasburgo es una verdadera pesadilla.
Me gustaría que se hiciera constar en el Acta lo que acaba de decir.
Espero que la próxima vez se haga mejor, también en cuanto a las cooperaciones con otra compañía aérea.
El texto que ha sido distribuido no da fes, ya que se ha tomado la decisión de aplazar el debate.
En primer lugar, mejorar la eficacia de su política de desarrollo.
Tercer aspecto digno de relieve: fortalecimientos y coherencia de sus políticas, el tema de debate hoy propuestas.
Tercer aspecto por considerar: la política de la Unión Europea y el de los Estados miembros.
También a ese respecto las palabras y la reflexión del Parlamento Europeo será oportuno y como tal será acogido..
Me gustaría destacar alguna de las principales innovaciones del nuevo acuerdo.
Nos ocupamos explícitamente de la corrupción; estableció un marco para ocuparnos del problema de la inmigración, por vez primera.
Volvió a centrar la política de desarrollo en estrategia de reducción de la pobreza.
Creamos un mecanismo de inversión para prestar apoyo al desarrollo del sector privado.
Mejoramos el marco normativo del comercio y el desarrollo de inversión.
Después de Seattle estoy seguro de que apreciará ustedes la importancia de todos esos acuerdos.
Permítame que me refiera ahora a algunos de los puntos más importantes.
En primer lugar el acuerdo sobre las cuestiones políticas.
Por lo tanto no se limita a las actividades de la CE.
Éste es un aspecto importantísimo, si tiene en cuenta el financiabilidad de la economía pública.
Otro tema nuevo en el acuerdo UE / ACP es la migración.
En esta esfera hemos conseguido un acuerdo equilibrado en materia de cooperación.
También convino en disposición para ocuparnos de cuestión relacionadas con la inmigración ilegal.
Esto abarca también a las personas de terceros países y a la apátridas.
Este enfoque sumamente innovador brindan una buena oportunidad para mejorar la buena gestión pública.
Hemos podido atender las preocupaciones de los países ACP en lo que se refiere al calendario de las negociaciones comerciales.
La negociación comenzará en 2002 a más tardar.
Para esas negociaciones se ha programado un período de seis años.
Esta manera de proceder nos conducirá hacia un régimen totalmente compatible con la OMC.
El agente económico estará más inclinados a establecer relaciones más estrechas con sus asociadas ACP.
En cuanto a la cuantía del próximo FED, la UE ha formulado ya su propuesta financiera.
En la actualidad un 9.500 millón de euros de recursos anteriores del FED siguen sin asignarse.
De esta manera la Comunidad podrá aumentar considerablemente la corriente anual de obligación y pago durante ese período.
Ese compromiso entraña una reforma profunda de procedimientos y de modalidad de aplicación por ambas partes.
En cuanto a nuestra política de desarrollo, he de decir que el contexto mundial ha cambiado radicalmente.
Frente a ese marco mundial de cambio tiene que encontrar la posición que nos correspondemos.
Los recursos humanos son demasiado escaso en relación con el volumen de las ayudas que se supone que tenemos que gestionar.
Es difícil armonizar esta situación con la necesidad de un sistema eficaz de gestión.
La falta de acción concertada entre los 15 Estados miembros y entre ellos y la Comunidad requiere también estudio.
Esto coincide en gran parte con lo que acaba de decir el Ministro Amado.
Cuando hablamos de políticas en la actualidad, nos está refiriendo a un proceso de convergencia.
Esto nos brinda ya una parte de la solución.
Nos hallo en pleno proceso de formular nuevas directrices normativas y tenemos que identificar esferas prioritarias para la acción comunitaria.
Es indispensable que la política comunitaria sea más efectiva y que desarrolle un marco estratégico más cooperativo.
Iniciará un proceso de consulta amplia y abierto a fin de recabar las opiniones de todas las diferentes partes interesadas.
Se ha pedido atención para este problema en diversas ocasiones: en 1992, en 1995 y 1997.
Todos los ejemplos figuran en la resolución que está ante nosotros.
No me sorprende que la Comisión tenga dificultades para producir un documento básico de debate sobre el desarrollo sostenible y social.
Muchas gracias, señor Comisario Nielson.
Quedo agradecido a este Parlamento por su inquietud acerca de los derechos humanos en el mundo, y particularmente en China.
Muchas gracias, señor Comisario Patten.
Bienvenido Tengo el placer de dar la bienvenida a este Parlamento a una delegación del Consejo Legislativo de Hong Kong.
Sé que el Parlamento desea una dotación mayor y puede también comprender el motivo.
Espero que la totalidad del Consejo también lo haga y que nos pueda proporcionar las respuestas correctas en estas cuestiones.
Muchas gracias por la aclaración, señor Wurtz.
Muchas gracias, señor Comisario Verheugen.
Me congratulo de que el Consejo trate esta cuestión como objeto de reflexión.
El daño puede ser tremendo para su país, señor Presidente, y para la mía, España.
Comprendo que se puede hacer interpretaciones diferentes de la acción de la OTAN y su legitimidad.
