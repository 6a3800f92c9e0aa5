"""Spanish words that the verb finder treats specially. Stored weights depend on them."""

from morphdata.lexicon.paradigms import parse_word_set

SENTENCE_STARTS = parse_word_set(". ! ? ¡ ¿ : ; ... … \" « “ ( - – — -- ' ‘")

# In roughly descending frequency: `podemos` is `poder`, and not `podar`.
_FREQUENT_LEMMAS = """ser haber estar tener poder hacer ir decir deber querer saber dar creer ver
    parecer seguir llevar pasar poner hablar pensar dejar tratar esperar encontrar sentir venir
    quedar llegar gustar necesitar existir considerar salir volver tomar conocer vivir llamar pedir
    permitir suponer significar contar resultar presentar producir constituir crear empezar
    comenzar buscar entrar trabajar escribir perder ocurrir entender recibir recordar terminar
    aparecer conseguir servir sacar mantener leer caer cambiar abrir oír acabar convertir ganar
    formar traer partir morir aceptar realizar comprender lograr explicar preguntar tocar reconocer
    estudiar alcanzar nacer dirigir correr utilizar pagar ayudar jugar escuchar cumplir ofrecer
    descubrir levantar intentar usar decidir repetir olvidar valer comer mostrar ocupar mover
    continuar suceder fijar referir acercar dedicar aprender comprar subir evitar interesar cerrar
    echar responder sufrir importar obtener observar indicar imaginar soler detener desarrollar
    señalar elegir preparar proponer demostrar desear exigir faltar apoyar afectar incluir
    representar plantear establecer depender contener requerir merecer implicar garantizar aprobar
    votar agradecer lamentar confiar compartir felicitar opinar insistir celebrar aplicar funcionar
    preferir mirar amar odiar andar dormir beber costar sentar cantar caber bastar convenir carecer
    disponer contribuir insertar temer preocupar prometer sugerir subrayar destacar afirmar
    declarar pretender prever reflejar asumir expresar aumentar reducir provocar generar mencionar
    abordar adoptar alegrar apreciar encantar doler llover nevar sonar oler meter romper vender
    matar mandar enviar enseñar cocinar manejar conducir nadar bailar llorar reír sonreír mentir
    caminar viajar visitar lavar limpiar probar guardar coger apagar encender bajar parar callar
    calmar acordar asegurar disculpar perdonar fumar gastar durar tardar cortar firmar rechazar
    aprovechar actuar defender resolver corresponder consistir obligar concluir añadir ordenar
    invitar animar rogar jurar dudar extrañar adorar lucir despertar acostar tirar gritar saltar
    girar doblar cruzar llenar contestar revisar cuidar disfrutar vestir medir"""
LEMMA_RANKS = {lemma: rank for rank, lemma in enumerate(_FREQUENT_LEMMAS.split())}
# A sentence that starts with one of these, such as `Abre`, is more often an imperative.
IMPERATIVE_LEMMAS = parse_word_set(
    """abrir cerrar mirar escuchar esperar dejar tomar venir ir decir dar hacer poner traer llamar
    apagar encender prender parar callar sentar levantar leer escribir pedir sacar quitar coger
    agarrar tirar guardar limpiar lavar seguir volver regresar intentar probar recordar olvidar
    perdonar disculpar elegir escoger contestar responder pensar ayudar girar doblar bajar subir
    cortar usar buscar preguntar explicar mostrar firmar llenar entrar salir mantener oír comer
    beber imaginar revisar echar repetir pasar confiar cuidar disfrutar añadir traducir comparar"""
)
# Forms that are nearly always verbs, although a lexicon has another analysis.
USUALLY_VERBS = parse_word_set(
    """es son era eras eran ha has he haya hayas sea ve ves di sé va vas vamos vaya venga vale debe
    debes haces espera esperas pienso deseo ruego agradezco acepto siento sabes cabe tenía tira
    amo odio adoro lamento confío opino insisto encuentro recuerdo creo oye mira anda toma quedan
    queda deja dejas vino cría pone sale dice hace tiene viene vives necesita gusta encanta
    representa pide suele lleva trata pasa pasas llama llamas diste das ven hablas habla comes
    hemos haz dije afecta cumple gana tratas tocas escucha miente resulta refleja acepta"""
)
# Forms that are rarely verbs.
RARELY_VERBS = parse_word_set(
    """para como una unas uno sobre entre bajo nada cerca fuera salvo tarde medio media solo mas
    este estas esta ese consigo junto incluso conforme mañana claro antes adiós gracias favor cara
    casa cosa cosas parte partes forma tanto mediante entero arriba abajo atrás además apenas
    adelante encima ayer dentro luego pronto largo libre tienda tiendas comida lista listo"""
)
# Fixed expressions, whose verb never inflects.
FIXED_EXPRESSIONS = frozenset(
    tuple(phrase.split("_"))
    for phrase in parse_word_set(
        """es_decir o_sea acerca_de acerca_del pese_a pese_al desde_hace debido_a debido_al
        dado_que puesto_que por_supuesto"""
    )
)
# Forms that are more often nouns or function words than participles.
USUALLY_NOUNS = parse_word_set(
    """estado estados hecho hechos sentido sentidos resultado resultados partido partidos mercado
    mercados tratado tratados medida medidas pasado contenido contenidos puesto puestos vista
    diputado diputados diputada diputadas propuesta propuestas entrada entradas salida salidas
    comida comidas bebida bebidas llamada llamadas vuelta vueltas cuidado abogado abogados soldado
    soldados empleado empleados significado mirada helado pescado vestido vestidos oído oídos
    debido dado apartado apartados llegada caída parada puesta subida sonido ruido pecado pecados
    ganado nada vida vidas marido lado lados grado grados sábado década asado ensalada
    invitados refugiados impuesto impuestos presupuesto presupuestos certificado certificados
    aliados partida partidas ciudadano cometido comunicado"""
)
