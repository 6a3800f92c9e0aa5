los coches VSIPpn[ser] VMP00ng[comprar] en 570665 .
el libro VSIPpn[ser] VMP00ng[recibir] en 609067 .
el coche VSIPpn[ser] VMP00ng[recibir] en 577539 .
las sillas VSIPpn[ser] VMP00ng[recibir] en 877093 .
los coches VSIPpn[ser] VMP00ng[comprar] en 665699 .
los libros VSIPpn[ser] VMP00ng[apoyar] en 795062 .
VMIFpn[Vender] las sillas en 623640 .
VMIFpn[Recibir] la mesa en 921558 .
VMIFpn[Recibir] las sillas en 270512 .
la silla VSIPpn[ser] VMP00ng[recibir] en 367956 .
Reanudación del período de sesiones Declaro VMP00ng[reanudar] el período de sesiones del Parlamento Europeo , VMP00ng[interrumpir] el viernes 17 de diciembre VMP00ng[pasar] , y VMIPpn[reiterar] a Sus Señorías mi deseo de que VASPpn[haber] VMP00ng[tener] unas buenas vacaciones .
Como todos VAIPpn[haber] VMP00ng[poder] comprobar , el gran " efecto del año 2000 " no se VAIPpn[haber] VMP00ng[producir] . En cambio , los ciudadanos de varios de nuestros países VAIPpn[haber] VSP00ng[ser] víctimas de catástrofes naturales verdaderamente terribles .
Sus Señorías VAIPpn[haber] VMP00ng[solicitar] un debate sobre el tema para los próximos días , en el curso de este período de sesiones .
A la espera de que se VMSPpn[producir] , de acuerdo con muchos colegas que me lo VAIPpn[haber] VMP00ng[pedir] , VMIPpn[pedir] que VMSPpn[hacer] un minuto de silencio en memoria de todas las víctimas de las tormentas , en los distintos países de la Unión Europea VMP00ng[afectar] .
VMIPpn[Invitar] a todos a que nos VMSPpn[poner] de pie para guardar un minuto de silencio . ( El Parlamento , de pie , VMIPpn[guardar] un minuto de silencio ) Señora Presidenta , una cuestión de procedimiento .
VMIFpn[Saber] usted por la prensa y la televisión que se VAIPpn[haber] VMP00ng[producir] una serie de explosiones y asesinatos en Sri Lanka .
Una de las personas que recientemente VAIPpn[haber] VMP00ng[asesinar] en Sri Lanka VAIPpn[haber] VSP00ng[ser] al Sr. Kumar Ponnambalam , quien VMIPpn[hacer] pocos meses VMISpn[visitar] el Parlamento Europeo .
¿ VSICpn[Ser] apropiado que usted , Señora Presidenta , VMSSpn[escribir] una carta al Presidente de Sri Lanka expresando las condolencias del Parlamento por esa y otras muertes violentas , pidiéndole que VMSPpn[hacer] todo lo posible para encontrar una reconciliación pacífica ante la extremadamente difícil situación que VAIPpn[estar] viviendo su país ?
Me VMICpn[gustar] que me VMSIpn[asesorar] sobre el Artículo 143 concerniente a la inadmisibilidad .
Mi pregunta se VMIPpn[referir] a un asunto del que se VMIFpn[hablar] el jueves , día que en VMIFpn[volver] a plantearla .
El informe Cunha sobre los programas de dirección plurianual se VMIPpn[presentar] al Parlamento el jueves y VMIPpn[contener] una propuesta en el apartado 6 en torno a una forma de penalizaciones VMP00ng[basar] en cuotas que VMIPpn[deber] aplicarse a los países que no VMSPpn[cumplir] anualmente sus objetivos de reducción de flota . El informe VMIPpn[estipular] que se VMIPpn[deber] aplicarse a pesar del principio de estabilidad relativa .
VMIPpn[Creer] que el principio de estabilidad relativa VSIPpn[ser] un principio legal fundamental de las políticas pesqueras comunitarias , por lo que una propuesta que lo subvierta VSIPpn[ser] legalmente inadmisible . VMIPpn[Querer] saber si se VMIPpn[poder] hacer este tipo de objeción a lo que sólo VSIPpn[ser] un informe , no una propuesta legislativa , y si VSIPpn[ser] algo que VMIPpn[poder] plantear el jueves .
Su Señoría , si así lo VMIPpn[desear] , VMIFpn[poder] plantear esta cuestión en ese momento , es decir , el jueves antes de que se VMSPpn[presentar] el informe .
Señora Presidenta , coincidiendo con el primer período parcial de sesiones de este año del Parlamento Europeo , lamentablemente , en los Estados Unidos , en Texas , se VAIPpn[haber] VMP00ng[fijar] para el próximo jueves la ejecución de un condenado a la pena capital , un joven de 34 años que VMIFpn[llamar] con el nombre de Hicks .
A petición de un diputado francés , el Sr. Zimeray , se VAIPpn[haber] VMP00ng[presentar] una solicitud , cuyos firmantes VAIPpn[haber] VSP00ng[ser] numerosos y entre los cuales me VMIPpn[contar] , sin embargo , de conformidad con la posición constantemente VMP00ng[expresar] por el Parlamento Europeo y por toda la Comunidad europea , le VMIPpn[pedir] que VMSPpn[intervenir] con el prestigio de su cargo y de la Institución que VMIPpn[representar] ante el Presidente y el Gobernador del Estado de Texas , Sr. Bush , que VMIPpn[tener] la facultad de suspender la condena a muerte y de indultar al condenado .
Todo ello , de conformidad con los principios que siempre VAIPpn[haber] VMP00ng[apoyar] .
Gracias , señor Segni , lo VMIFpn[hacer] de muy buen grado .
VAIPpn[Estar] , sin duda , dentro de la línea de las posiciones que nuestro Parlamento siempre VAIPpn[haber] VMP00ng[adoptar] .
Señora Presidenta , VMSIpn[querer] llamar la atención de usted acerca de un caso del que se VAIPpn[haber] VMP00ng[ocupar] una y otra vez este Parlamento . VSIPpn[Ser] el caso de Alexander Nikitin .
Todos VMIPpn[celebrar] aquí que el tribunal le VASPpn[haber] VMP00ng[declarar] inocente y que VASPpn[haber] VMP00ng[poner] de manifiesto que también en Rusia el acceso a la información sobre el medio ambiente VSIPpn[ser] un derecho constitucional .
