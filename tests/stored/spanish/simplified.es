NOUN_Fem[Aprobación] del NOUN_Fem[Acta] de DET_I[el] NOUN_Fem[sesión] ADJ_Q[anterior] DET_I[El] NOUN_Fem[Acta] de DET_I[el] NOUN_Fem[sesión] de ayer VAIPpn[haber] VSP00ng[ser] VMP00ng[distribuir].
VMSIpn[Querer] añadir que DET_I[el] NOUN_Masc[vuelo] desde DET_I[el] NOUN_Masc[aeropuerto] de Schipol en Amsterdam se VMISpn[retrasar] también y al NOUN_Masc_Fem[final] se VMISpn[anular].
Se nos VMISpn[enviar] por DET_I[otro] NOUN_Masc[vuelo] al NOUN_Masc[aeropuerto] de Basilea-Mulhouse.
DET_I[Ese] NOUN_Masc[tipo] de NOUN_Masc[servicio] y DET_I[el] NOUN_Fem[dificultad] con que VMIPpn[tropezar] para venir DET_I[uno] lunes a Estrasburgo VSIPpn[ser] DET_I[uno] ADJ_Q[verdadero] NOUN_Fem[pesadilla].
Me VMICpn[gustar] que se VMSIpn[hacer] constar en DET_I[el] NOUN_Fem[Acta] lo que VMIPpn[acabar] de decir.
VMIPpn[Esperar] que DET_I[el] ADJ_Q[próximo] NOUN_Fem[vez] se VMSPpn[hacer] ADJ_Q[mejor], también en cuanto a DET_I[el] NOUN_Fem[cooperación] con DET_I[otro] NOUN_Fem[compañía] ADJ_Q[aéreo].
DET_I[El] NOUN_Masc[texto] que VAIPpn[haber] VSP00ng[ser] VMP00ng[distribuir] no VMIPpn[dar] NOUN_Fem[fe], ya que se VAIPpn[haber] VMP00ng[tomar] DET_I[el] NOUN_Fem[decisión] de aplazar DET_I[el] NOUN_Masc[debate].
En DET_I[primer] NOUN_Masc[lugar], mejorar DET_I[el] NOUN_Fem[eficacia] de DET_I[suyo] NOUN_Fem[político] de NOUN_Masc[desarrollo].
DET_I[Tercer] NOUN_Masc[aspecto] ADJ_Q[digno] de NOUN_Masc[relieve]: NOUN_Masc[fortalecimiento] y NOUN_Fem[coherencia] de DET_I[suyo] NOUN_Fem[político], DET_I[el] NOUN_Masc[tema] de NOUN_Masc[debate] hoy VMP00ng[proponer].
DET_I[Tercer] NOUN_Masc[aspecto] por considerar: DET_I[el] NOUN_Fem[político] de DET_I[el] NOUN_Fem[Unión] ADJ_Q[Europeo] y DET_I[el] de DET_I[el] NOUN_Masc[Estado] NOUN_Masc_Fem[miembro].
También a DET_I[ese] respecto DET_I[el] NOUN_Fem[palabra] y DET_I[el] NOUN_Fem[reflexión] del NOUN_Masc[Parlamento] ADJ_Q[Europeo] VSIFpn[ser] ADJ_Q[oportuno] y como DET_I[tal] VSIFpn[ser] VMP00ng[acoger]..
Me VMICpn[gustar] destacar DET_I[alguno] de DET_I[el] ADJ_Q[principal] NOUN_Fem[innovación] del ADJ_Q[nuevo] NOUN_Masc[acuerdo].
Nos VMIPpn[ocupar] explícitamente de DET_I[el] NOUN_Fem[corrupción]; VMISpn[establecer] DET_I[uno] NOUN_Masc[marco] para ocuparnos del NOUN_Masc[problema] de DET_I[el] NOUN_Fem[inmigración], por NOUN_Fem[vez] ADJ_Q[primero].
VMISpn[Volver] a centrar DET_I[el] NOUN_Fem[político] de NOUN_Masc[desarrollo] en NOUN_Fem[estrategia] de NOUN_Fem[reducción] de DET_I[el] NOUN_Fem[pobreza].
VMM0pn[Creer] DET_I[uno] NOUN_Masc[mecanismo] de NOUN_Fem[inversión] para prestar NOUN_Masc[apoyo] al NOUN_Masc[desarrollo] del NOUN_Masc[sector] VMP00ng[privar].
VMIPpn[Mejorar] DET_I[el] NOUN_Masc[marco] ADJ_Q[normativo] del NOUN_Masc[comercio] y DET_I[el] NOUN_Masc[desarrollo] de NOUN_Fem[inversión].
Después de Seattle VAIPpn[estar] ADJ_Q[seguro] de que VMIFpn[apreciar] ustedes DET_I[el] NOUN_Fem[importancia] de PRON_I[todo] DET_I[ese] NOUN_Masc[acuerdo].
VMM0pn[Permitir+me] que me VMSPpn[referir] ahora a PRON_I[alguno] de DET_I[el] NOUN_Masc[punto] más ADJ_Q[importante].
En DET_I[primer] NOUN_Masc[lugar] DET_I[el] NOUN_Masc[acuerdo] sobre DET_I[el] NOUN_Fem[cuestión] ADJ_Q[político].
Por lo tanto no se VMIPpn[limitar] a DET_I[el] NOUN_Fem[actividad] de DET_I[el] CE.
PRON_I[Éste] VSIPpn[ser] DET_I[uno] NOUN_Masc[aspecto] importantísimo, si VMIPpn[tener] en NOUN_Fem[cuenta] DET_I[el] financiabilidad de DET_I[el] NOUN_Fem[economía] ADJ_Q[público].
DET_I[Otro] NOUN_Masc[tema] ADJ_Q[nuevo] en DET_I[el] NOUN_Masc[acuerdo] UE / ACP VSIPpn[ser] DET_I[el] NOUN_Fem[migración].
En DET_I[este] NOUN_Fem[esfera] VAIPpn[haber] VMP00ng[conseguir] DET_I[uno] NOUN_Masc[acuerdo] VMP00ng[equilibrar] en NOUN_Fem[materia] de NOUN_Fem[cooperación].
También VMISpn[convenir] en NOUN_Fem[disposición] para ocuparnos de NOUN_Fem[cuestión] VMP00ng[relacionar] con DET_I[el] NOUN_Fem[inmigración] ADJ_Q[ilegal].
Esto VMIPpn[abarcar] también a DET_I[el] NOUN_Fem[persona] de DET_I[tercer] NOUN_Masc[país] y a DET_I[el] apátridas.
DET_I[Este] NOUN_Masc[enfoque] sumamente ADJ_Q[innovador] brindan DET_I[uno] ADJ_Q[bueno] NOUN_Fem[oportunidad] para mejorar DET_I[el] ADJ_Q[bueno] NOUN_Fem[gestión] ADJ_Q[público].
VAIPpn[Haber] VMP00ng[poder] atender DET_I[el] NOUN_Fem[preocupación] de DET_I[el] NOUN_Masc[país] ACP en lo que se VMIPpn[referir] al NOUN_Masc[calendario] de DET_I[el] NOUN_Fem[negociación] ADJ_Q[comercial].
DET_I[El] NOUN_Fem[negociación] VMIFpn[comenzar] en 2002 a más tardar.
Para DET_I[ese] NOUN_Fem[negociación] se VAIPpn[haber] VMP00ng[programar] DET_I[uno] NOUN_Masc[periodo] de seis NOUN_Masc[año].
DET_I[Este] NOUN_Fem[manera] de proceder nos VMIFpn[conducir] hacia DET_I[uno] NOUN_Masc[régimen] totalmente ADJ_Q[compatible] con DET_I[el] OMC.
DET_I[El] NOUN_Masc_Fem[agente] ADJ_Q[económico] VAIFpn[estar] más VMP00ng[inclinar] a establecer NOUN_Fem[relación] más ADJ_Q[estrecho] con DET_I[suyo] VMP00ng[asociar] ACP.
En cuanto a DET_I[el] NOUN_Fem[cuantía] del ADJ_Q[próximo] FED, DET_I[el] UE VAIPpn[haber] VMP00ng[formular] ya DET_I[suyo] NOUN_Fem[propuesta] ADJ_Q[financiero].
En DET_I[el] NOUN_Fem[actualidad] DET_I[uno] 9.500 NOUN_Masc[millón] de NOUN_Masc[euro] de NOUN_Masc[recurso] ADJ_Q[anterior] del FED VMIPpn[seguir] sin asignarse.
De DET_I[este] NOUN_Fem[manera] DET_I[el] NOUN_Fem[Comunidad] VMIFpn[poder] aumentar considerablemente DET_I[el] NOUN_Fem[corriente] ADJ_Q[anual] de NOUN_Fem[obligación] y NOUN_Masc[pago] durante DET_I[ese] NOUN_Masc[periodo].
DET_I[Ese] NOUN_Masc[compromiso] VMIPpn[entrañar] DET_I[uno] NOUN_Fem[reforma] ADJ_Q[profundo] de NOUN_Masc[procedimiento] y de NOUN_Fem[modalidad] de NOUN_Fem[aplicación] por DET_I[ambos] NOUN_Fem[parte].
En cuanto a DET_I[nuestro] NOUN_Fem[político] de NOUN_Masc[desarrollo], VAIPpn[haber] de decir que DET_I[el] NOUN_Masc[contexto] ADJ_Q[mundial] VAIPpn[haber] VMP00ng[cambiar] radicalmente.
NOUN_Masc_Fem[Frente] a DET_I[ese] NOUN_Masc[marco] ADJ_Q[mundial] de NOUN_Masc[cambio] VMIPpn[tener] que encontrar DET_I[el] NOUN_Fem[posición] que nos VMIPpn[corresponder].
DET_I[El] NOUN_Masc[recurso] ADJ_Q[humano] VSIPpn[ser] demasiado ADJ_Q[escaso] en NOUN_Fem[relación] con DET_I[el] NOUN_Masc[volumen] de DET_I[el] NOUN_Fem[ayuda] que se VMIPpn[suponer] que VMIPpn[tener] que gestionar.
VSIPpn[Ser] ADJ_Q[difícil] armonizar DET_I[este] NOUN_Fem[situación] con DET_I[el] NOUN_Fem[necesidad] de DET_I[uno] NOUN_Masc[sistema] ADJ_Q[eficaz] de NOUN_Fem[gestión].
DET_I[El] NOUN_Fem[falta] de NOUN_Fem[acción] ADJ_Q[concertado] entre DET_I[el] 15 NOUN_Masc[Estado] NOUN_Masc_Fem[miembro] y entre ellos y DET_I[el] NOUN_Fem[Comunidad] VMIPpn[requerir] también NOUN_Masc[estudio].
Esto VMIPpn[coincidir] en gran NOUN_Fem[parte] con lo que VMIPpn[acabar] de decir DET_I[el] NOUN_Masc[Ministro] ADJ_Q[Amado].
Cuando VMIPpn[hablar] de NOUN_Fem[político] en DET_I[el] NOUN_Fem[actualidad], nos VAIPpn[estar] refiriendo a DET_I[uno] NOUN_Masc[proceso] de NOUN_Fem[convergencia].
Esto nos brinda ya DET_I[uno] NOUN_Fem[parte] de DET_I[el] NOUN_Fem[solución].
Nos VMIPpn[hallar] en ADJ_Q[pleno] NOUN_Masc[proceso] de formular ADJ_Q[nuevo] NOUN_Fem[directriz] ADJ_Q[normativo] y VMIPpn[tener] que identificar NOUN_Fem[esfera] prioritarias para DET_I[el] NOUN_Fem[acción] ADJ_Q[comunitario].
VSIPpn[Ser] ADJ_Q[indispensable] que DET_I[el] NOUN_Fem[político] ADJ_Q[comunitario] VSSPpn[ser] más ADJ_Q[efectivo] y que VMSPpn[desarrollar] DET_I[uno] NOUN_Masc[marco] ADJ_Q[estratégico] más ADJ_Q[cooperativo].
VMIFpn[Iniciar] DET_I[uno] NOUN_Masc[proceso] de NOUN_Fem[consulta] ADJ_Q[amplio] y VMP00ng[abrir] a NOUN_Masc[fin] de recabar DET_I[el] NOUN_Fem[opinión] de PRON_I[todo] DET_I[el] ADJ_Q[diferente] NOUN_Fem[parte] VMP00ng[interesar].
Se VAIPpn[haber] VMP00ng[pedir] NOUN_Fem[atención] para DET_I[este] NOUN_Masc[problema] en ADJ_Q[diverso] NOUN_Fem[ocasión]: en 1992, en 1995 y 1997.
PRON_I[Todo] DET_I[el] NOUN_Masc[ejemplo] VMIPpn[figurar] en DET_I[el] NOUN_Fem[resolución] que VAIPpn[estar] ante nosotros.
No me VMIPpn[sorprender] que DET_I[el] NOUN_Fem[Comisión] VMSPpn[tener] NOUN_Fem[dificultad] para producir DET_I[uno] NOUN_Masc[documento] ADJ_Q[básico] de NOUN_Masc[debate] sobre DET_I[el] NOUN_Masc[desarrollo] ADJ_Q[sostenible] y ADJ_Q[social].
DET_I[Mucho] NOUN_Fem[gracia], NOUN_Masc[señor] NOUN_Masc[Comisario] Nielson.
VMIPpn[Quedar] VMP00ng[agradecer] a DET_I[este] NOUN_Masc[Parlamento] por DET_I[suyo] NOUN_Fem[inquietud] acerca de DET_I[el] NOUN_Masc[derecho] ADJ_Q[humano] en DET_I[el] NOUN_Masc[mundo], y particularmente en NOUN_Fem[Chino].
DET_I[Mucho] NOUN_Fem[gracia], NOUN_Masc[señor] NOUN_Masc[Comisario] Patten.
ADJ_Q[Bienvenido] Tengo DET_I[el] NOUN_Masc[placer] de dar DET_I[el] ADJ_Q[bienvenido] a DET_I[este] NOUN_Masc[Parlamento] a DET_I[uno] NOUN_Fem[delegación] del NOUN_Masc[Consejo] ADJ_Q[Legislativo] de Hong Kong.
VSM0pn[Ser] que DET_I[el] NOUN_Masc[Parlamento] VMIPpn[desear] DET_I[uno] NOUN_Fem[dotación] ADJ_Q[mayor] y VMIPpn[poder] también comprender DET_I[el] NOUN_Masc[motivo].
VMIPpn[Esperar] que DET_I[el] NOUN_Fem[totalidad] del NOUN_Masc[Consejo] también lo VMSPpn[hacer] y que nos VMSPpn[poder] proporcionar DET_I[el] NOUN_Fem[respuesta] ADJ_Q[correcto] en DET_I[este] NOUN_Fem[cuestión].
DET_I[Mucho] NOUN_Fem[gracia] por DET_I[el] NOUN_Fem[aclaración], NOUN_Masc[señor] Wurtz.
DET_I[Mucho] NOUN_Fem[gracia], NOUN_Masc[señor] NOUN_Masc[Comisario] Verheugen.
Me congratulo de que DET_I[el] NOUN_Masc[Consejo] VMSPpn[tratar] DET_I[este] NOUN_Fem[cuestión] como NOUN_Masc[objeto] de NOUN_Fem[reflexión].
DET_I[El] NOUN_Masc[daño] VMIPpn[poder] ser tremendo para DET_I[suyo] NOUN_Masc[país], NOUN_Masc[señor] NOUN_Masc[Presidente], y para DET_I[el] ADJ_Q[mío], España.
VMIPpn[Comprender] que se VMIPpn[poder] hacer NOUN_Fem[interpretación] ADJ_Q[diferente] de DET_I[el] NOUN_Fem[acción] de DET_I[el] OTAN y DET_I[suyo] NOUN_Fem[legitimidad].
