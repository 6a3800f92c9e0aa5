los coches son comprados en 570665 .
el libro es recibido en 609067 .
el coche es recibido en 577539 .
las sillas son recibidas en 877093 .
los coches son comprados en 665699 .
los libros son apoyados en 795062 .
Venderemos las sillas en 623640 .
Recibirás la mesa en 921558 .
Recibirás las sillas en 270512 .
la silla es recibida en 367956 .
Reanudación del período de sesiones Declaro reanudado el período de sesiones del Parlamento Europeo , interrumpido el viernes 17 de diciembre pasado , y reitera a Sus Señorías mi deseo de que haba tenido unas buenas vacaciones .
Como todos haben podidos comprobar , el gran " efecto del año 2000 " no se habe producido . En cambio , los ciudadanos de varios de nuestros países haben sidos víctimas de catástrofes naturales verdaderamente terribles .
Sus Señorías habe solicitado un debate sobre el tema para los próximos días , en el curso de este período de sesiones .
A la espera de que se produzcas , de acuerdo con muchos colegas que me lo habes pedidos , peden que hazcan un minuto de silencio en memoria de todas las víctimas de las tormentas , en los distintos países de la Unión Europea afectada .
Invitas a todos a que nos pona de pie para guardar un minuto de silencio . ( El Parlamento , de pie , guarda un minuto de silencio ) Señora Presidenta , una cuestión de procedimiento .
Saberás usted por la prensa y la televisión que se habe producida una serie de explosiones y asesinatos en Sri Lanka .
Una de las personas que recientemente haben asesinadas en Sri Lanka habe sido al Sr. Kumar Ponnambalam , quien hace pocos meses visitaron el Parlamento Europeo .
¿ Serías apropiado que usted , Señora Presidenta , escribiese una carta al Presidente de Sri Lanka expresando las condolencias del Parlamento por esa y otras muertes violentas , pidiéndole que hazca todo lo posible para encontrar una reconciliación pacífica ante la extremadamente difícil situación que esta viviendo su país ?
Me gustaría que me asesorara sobre el Artículo 143 concerniente a la inadmisibilidad .
Mi pregunta se refere a un asunto del que se hablará el jueves , día que en volverá a plantearla .
El informe Cunha sobre los programas de dirección plurianual se presentan al Parlamento el jueves y contene una propuesta en el apartado 6 en torno a una forma de penalizaciones basada en cuotas que debe aplicarse a los países que no cumplan anualmente sus objetivos de reducción de flota . El informe estipula que se debe aplicarse a pesar del principio de estabilidad relativa .
Crees que el principio de estabilidad relativa es un principio legal fundamental de las políticas pesqueras comunitarias , por lo que una propuesta que lo subvierta es legalmente inadmisible . Quere saber si se pode hacer este tipo de objeción a lo que sólo es un informe , no una propuesta legislativa , y si es algo que pode plantear el jueves .
Su Señoría , si así lo desea , poderá plantear esta cuestión en ese momento , es decir , el jueves antes de que se presente el informe .
Señora Presidenta , coincidiendo con el primer período parcial de sesiones de este año del Parlamento Europeo , lamentablemente , en los Estados Unidos , en Texas , se habe fijada para el próximo jueves la ejecución de un condenado a la pena capital , un joven de 34 años que llamará con el nombre de Hicks .
A petición de un diputado francés , el Sr. Zimeray , se habe presentada una solicitud , cuyos firmantes habe sido numerosos y entre los cuales me contan , sin embargo , de conformidad con la posición constantemente expresada por el Parlamento Europeo y por toda la Comunidad europea , le pede que intervena con el prestigio de su cargo y de la Institución que representa ante el Presidente y el Gobernador del Estado de Texas , Sr. Bush , que tene la facultad de suspender la condena a muerte y de indultar al condenado .
Todo ello , de conformidad con los principios que siempre haben apoyados .
Gracias , señor Segni , lo hacerá de muy buen grado .
Estas , sin duda , dentro de la línea de las posiciones que nuestro Parlamento siempre haben adoptadas .
Señora Presidenta , queriera llamar la atención de usted acerca de un caso del que se habe ocupada una y otra vez este Parlamento . Es el caso de Alexander Nikitin .
Todos celebran aquí que el tribunal le haba declarado inocente y que haba ponido de manifiesto que también en Rusia el acceso a la información sobre el medio ambiente es un derecho constitucional .
