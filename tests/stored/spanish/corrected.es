Aprobación del Acta de la sesión anterior El Acta de la sesión de ayer ha sido distribuida.
Quisiera añadir que el vuelo desde el aeropuerto de Schipol en Amsterdam se retrasó también y al final se anuló.
Se nos envió por otro vuelo al aeropuerto de Basilea-Mulhouse.
Ese tipo de servicio y las dificultades con que tropezamos para venir un lunes a Estrasburgo son un verdadera pesadilla.
Me gustaría que se hiciera constar en el Acta lo que acabo de decir.
Espero que la próxima vez se haga mejor, también en cuanto a las cooperación con otra compañía aérea.
El texto que ha sido distribuido no da fe, ya que se ha tomado la decisión de aplazar el debate.
En primer lugar, mejorar el eficacia de su política de desarrollo.
Tercer aspecto digno de relieve: fortalecimiento y coherencia de sus políticas, los tema de debate hoy propuesto.
Tercer aspecto por considerar: el política de la Unión Europea y la de los Estados miembros.
También a ese respecto las palabras y el reflexión del Parlamento Europeo serán oportunas y como tales serán acogidas..
Me gustaría destacar algunas de las principales innovaciones del nuevo acuerdo.
Nos ocupamos explícitamente de la corrupción; establecimos un marco para ocuparnos del problema de la inmigración, por vez primera.
Volvimos a centrar las políticas de desarrollo en estrategias de reducción de la pobreza.
Creamos un mecanismo de inversiones para prestar apoyo al desarrollo del sector privado.
Mejoramos el marco normativo del comercio y el desarrollo de inversiones.
Después de Seattle estoy seguro de que apreciarán ustedes la importancia de todos esos acuerdos.
Permítanme que me refiera ahora a algunos de los puntos más importante.
En primer lugar los acuerdo sobre las cuestiones políticas.
Por lo tanto no se limita a las actividades de el CE.
Éste es un aspecto importantísimo, si tenemos en cuenta la financiabilidad de la economía pública.
Otro tema nuevo en el acuerdo UE / ACP es el migración.
En esta esfera hemos conseguido un acuerdo equilibrado en materia de cooperación.
También convinimos en disposiciones para ocuparnos de cuestiones relacionadas con el inmigración ilegal.
Esto abarca también a las personas de terceros países y a las apátridas.
Estos enfoques sumamente innovadores brindan una buena oportunidad para mejorar la buena gestión pública.
Hemos podido atender las preocupaciones de los países ACP en lo que se refiere al calendario de las negociaciones comerciales.
Las negociaciones comenzarán en 2002 a más tardar.
Para esas negociaciones se ha programado un período de seis años.
Esta manera de proceder nos conducirá hacia un régimen totalmente compatible con el OMC.
Los agentes económicos estarán más inclinados a establecer relaciones más estrechas con sus asociados ACP.
En cuanto a la cuantía del próximo FED, la UE ha formulado ya su propuesta financiera.
En el actualidad unos 9.500 millones de euros de recursos anteriores del FED siguen sin asignarse.
De esta manera la Comunidad podrá aumentar considerablemente la corriente anual de obligaciones y pagos durante ese período.
Ese compromiso entraña un reforma profunda de procedimientos y de modalidades de aplicación por ambas partes.
En cuanto a nuestra política de desarrollo, he de decir que el contexto mundial ha cambiado radicalmente.
Frente a ese marco mundial de cambio tenemos que encontrar la posición que nos corresponde.
Los recursos humanos son demasiado escasos en relación con los volumen de la ayuda que se supone que tenemos que gestionar.
Es difícil armonizar esta situación con las necesidades de un sistema eficaz de gestión.
La falta de acción concertada entre los 15 Estados miembros y entre ellos y la Comunidad requiere también estudio.
Esto coincide en gran parte con lo que acaba de decir el Ministro Amado.
Cuando hablamos de políticas en la actualidad, nos estamos refiriendo a un proceso de convergencia.
Esto nos brinda ya una parte de la solución.
Nos hallamos en pleno proceso de formular nuevas directrices normativas y tenemos que identificar esferas prioritarias para la acción comunitaria.
Es indispensable que la política comunitaria sea más efectiva y que desarrollemos un marco estratégico más cooperativo.
Iniciaremos un proceso de consulta amplio y abierto a fin de recabar las opiniones de todas las diferentes partes interesadas.
Se ha pedido atención para este problema en diversas ocasiones: en 1992, en 1995 y 1997.
Todos los ejemplos figuran en la resolución que está ante nosotros.
No me sorprende que la Comisión tenga dificultades para producir un documento básico de debate sobre el desarrollo sostenible y social.
Muchas gracias, señor Comisario Nielson.
Quedo agradecido a este Parlamento por su inquietud acerca de los derechos humanos en los mundo, y particularmente en China.
Muchas gracias, señor Comisario Patten.
Bienvenida Tengo los placer de dar la bienvenida a este Parlamento a una delegación del Consejo Legislativo de Hong Kong.
Sé que el Parlamento desea una dotación mayor y puedo también comprender los motivos.
Espero que la totalidad del Consejo también lo haga y que nos pueda proporcionar las respuestas correctas en estas cuestiones.
Muchas gracias por el aclaración, señor Wurtz.
Muchas gracias, señor Comisario Verheugen.
Me congratulo de que los Consejo trate esta cuestión como objeto de reflexión.
El daño puede ser tremendo para su país, señor Presidente, y para los mío, España.
Comprendo que se pueden hacer interpretaciones diferentes de la acción de la OTAN y su legitimidad.
