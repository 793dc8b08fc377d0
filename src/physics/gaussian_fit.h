/* Written by build-aux/fit_gaussian.py, which explains the fits. Do not edit. */
#ifndef NBC_PHYSICS_GAUSSIAN_FIT_H
#define NBC_PHYSICS_GAUSSIAN_FIT_H

#include "physics/vector.h"

#define GAUSSIAN_REACH (NBC_DOUBLE ? REAL(5.125) : REAL(2.5))

/* Relative error under 1.5e-07. */
DEVICE_FUNCTION real gaussian_potential_single(real y) {
    const real x = madd(y, REAL(2.8), REAL(-1.8));
    real p = REAL(0.000190081054);
    p = madd(p, x, REAL(-5.6169673e-5));
    p = madd(p, x, REAL(-0.00126288325));
    p = madd(p, x, REAL(0.00115445487));
    p = madd(p, x, REAL(0.00501450782));
    p = madd(p, x, REAL(-0.00850417088));
    p = madd(p, x, REAL(-0.0239785911));
    p = madd(p, x, REAL(0.0383729376));
    p = madd(p, x, REAL(0.226296459));
    p = madd(p, x, REAL(0.487890932));
    p = madd(p, x, REAL(0.797901577));
    p = madd(p, x, REAL(1.66851914));
    return p;
}

/* Relative error under 1.5e-07. */
DEVICE_FUNCTION real gaussian_curl_single(real y) {
    const real x = madd(y, REAL(2.8), REAL(-1.8));
    real p = REAL(-0.00230055454);
    p = madd(p, x, REAL(0.00200618703));
    p = madd(p, x, REAL(0.0123657655));
    p = madd(p, x, REAL(-0.0201026969));
    p = madd(p, x, REAL(-0.0270680803));
    p = madd(p, x, REAL(0.103143144));
    p = madd(p, x, REAL(0.0182911429));
    p = madd(p, x, REAL(-0.445384625));
    p = madd(p, x, REAL(-0.0867185989));
    p = madd(p, x, REAL(2.13632208));
    p = madd(p, x, REAL(4.88348553));
    p = madd(p, x, REAL(5.9065333));
    p = madd(p, x, REAL(4.54096456));
    return p;
}

/* Relative error under 1.5e-07. */
DEVICE_FUNCTION real gaussian_slope_single(real y) {
    const real x = madd(y, REAL(2.8), REAL(-1.8));
    real p = REAL(0.0103568906);
    p = madd(p, x, REAL(-0.0128457044));
    p = madd(p, x, REAL(-0.0465784208));
    p = madd(p, x, REAL(0.0996728331));
    p = madd(p, x, REAL(0.0410170911));
    p = madd(p, x, REAL(-0.366436058));
    p = madd(p, x, REAL(0.3072346));
    p = madd(p, x, REAL(0.94754281));
    p = madd(p, x, REAL(-1.79399554));
    p = madd(p, x, REAL(-2.98812692));
    p = madd(p, x, REAL(5.9922739));
    p = madd(p, x, REAL(19.0853979));
    p = madd(p, x, REAL(21.5645998));
    p = madd(p, x, REAL(11.6288064));
    return p;
}

/* Relative error under 3e-15. */
DEVICE_FUNCTION real gaussian_potential_double(real y) {
    const real x = madd(y, REAL(2.3902439024390244), REAL(-1.3902439024390244));
    real p = REAL(1.0537833580277871e-6);
    p = madd(p, x, REAL(-2.9589213364687908e-6));
    p = madd(p, x, REAL(-4.4751537061939114e-6));
    p = madd(p, x, REAL(2.0650081306585009e-5));
    p = madd(p, x, REAL(-2.0715636686350297e-6));
    p = madd(p, x, REAL(-5.5260414470317272e-5));
    p = madd(p, x, REAL(4.6716485178064304e-5));
    p = madd(p, x, REAL(5.3340330320852605e-5));
    p = madd(p, x, REAL(-9.9470675899925074e-5));
    p = madd(p, x, REAL(4.2331976563866467e-5));
    p = madd(p, x, REAL(1.8522257160535615e-5));
    p = madd(p, x, REAL(-9.2036597507058502e-5));
    p = madd(p, x, REAL(0.00022075287432825799));
    p = madd(p, x, REAL(-0.00021923622852610326));
    p = madd(p, x, REAL(-0.00016851093978705517));
    p = madd(p, x, REAL(0.00080426193445161554));
    p = madd(p, x, REAL(-0.0008774630107730914));
    p = madd(p, x, REAL(-0.00059615656692197903));
    p = madd(p, x, REAL(0.0029655485739998728));
    p = madd(p, x, REAL(-0.0022750974073568335));
    p = madd(p, x, REAL(-0.00508787642315091));
    p = madd(p, x, REAL(0.0106678817790587));
    p = madd(p, x, REAL(0.0072127949934313542));
    p = madd(p, x, REAL(-0.033960693963605725));
    p = madd(p, x, REAL(-0.027905890612708053));
    p = madd(p, x, REAL(0.10244806577524127));
    p = madd(p, x, REAL(0.31175594349217861));
    p = madd(p, x, REAL(0.52057175146029892));
    p = madd(p, x, REAL(0.76108538091566985));
    p = madd(p, x, REAL(1.544970444978333));
    return p;
}

/* Relative error under 3e-15. */
DEVICE_FUNCTION real gaussian_curl_double(real y) {
    const real x = madd(y, REAL(2.3902439024390244), REAL(-1.3902439024390244));
    real p = REAL(-3.5890379113291841e-5);
    p = madd(p, x, REAL(3.9166001647732956e-5));
    p = madd(p, x, REAL(0.00028580892016777915));
    p = madd(p, x, REAL(-0.00035940655367435508));
    p = madd(p, x, REAL(-0.00093496655265747827));
    p = madd(p, x, REAL(0.0013960621643288271));
    p = madd(p, x, REAL(0.0015144743224335631));
    p = madd(p, x, REAL(-0.0028641707673119072));
    p = madd(p, x, REAL(-0.0010840945576986001));
    p = madd(p, x, REAL(0.0030346004565110151));
    p = madd(p, x, REAL(0.0003973157291470244));
    p = madd(p, x, REAL(-0.0013171668751879351));
    p = madd(p, x, REAL(-0.0017413915552232796));
    p = madd(p, x, REAL(0.0014372882659491076));
    p = madd(p, x, REAL(0.002963454753770446));
    p = madd(p, x, REAL(-0.0057360706524915248));
    p = madd(p, x, REAL(0.003444391714675392));
    p = madd(p, x, REAL(0.0046550717307895559));
    p = madd(p, x, REAL(-0.015183441538425628));
    p = madd(p, x, REAL(0.015830733861738366));
    p = madd(p, x, REAL(0.007691193642479623));
    p = madd(p, x, REAL(-0.046515229516807802));
    p = madd(p, x, REAL(0.048298829028697854));
    p = madd(p, x, REAL(0.042908727950622622));
    p = madd(p, x, REAL(-0.15992585657796872));
    p = madd(p, x, REAL(0.054034697707981953));
    p = madd(p, x, REAL(0.34548701026996275));
    p = madd(p, x, REAL(-0.30110350866576576));
    p = madd(p, x, REAL(-0.87352855728942473));
    p = madd(p, x, REAL(0.53407265281087979));
    p = madd(p, x, REAL(3.3217139942538276));
    p = madd(p, x, REAL(5.2033595541908791));
    p = madd(p, x, REAL(5.178142955747638));
    p = madd(p, x, REAL(3.6611590650854153));
    return p;
}

/* Relative error under 3e-15. */
DEVICE_FUNCTION real gaussian_slope_double(real y) {
    const real x = madd(y, REAL(2.3902439024390244), REAL(-1.3902439024390244));
    real p = REAL(-0.00026497273439472036);
    p = madd(p, x, REAL(0.00045277801739315876));
    p = madd(p, x, REAL(0.0019314803200224866));
    p = madd(p, x, REAL(-0.0038771975951485778));
    p = madd(p, x, REAL(-0.0054274937168039159));
    p = madd(p, x, REAL(0.014070795236250088));
    p = madd(p, x, REAL(0.0061987212457936564));
    p = madd(p, x, REAL(-0.02726621760036362));
    p = madd(p, x, REAL(0.00042036516693607249));
    p = madd(p, x, REAL(0.029221282781357774));
    p = madd(p, x, REAL(-0.0044727956147984008));
    p = madd(p, x, REAL(-0.019543345864886224));
    p = madd(p, x, REAL(-0.005176974188051888));
    p = madd(p, x, REAL(0.023075080407829903));
    p = madd(p, x, REAL(0.0026438680434269668));
    p = madd(p, x, REAL(-0.03326729393097675));
    p = madd(p, x, REAL(0.037904046342782307));
    p = madd(p, x, REAL(-0.013973063016318867));
    p = madd(p, x, REAL(-0.0417261724702749));
    p = madd(p, x, REAL(0.10596233385388324));
    p = madd(p, x, REAL(-0.10132981981681863));
    p = madd(p, x, REAL(-0.04690897805098627));
    p = madd(p, x, REAL(0.28046997356105215));
    p = madd(p, x, REAL(-0.32606342331602862));
    p = madd(p, x, REAL(-0.11495610891515862));
    p = madd(p, x, REAL(0.82138998650710428));
    p = madd(p, x, REAL(-0.72177954075600996));
    p = madd(p, x, REAL(-0.99179669254145461));
    p = madd(p, x, REAL(2.3584065418084085));
    p = madd(p, x, REAL(0.73593479973797187));
    p = madd(p, x, REAL(-5.4597196569351144));
    p = madd(p, x, REAL(-2.0897927749951323));
    p = madd(p, x, REAL(11.945118646397516));
    p = madd(p, x, REAL(21.377157545433412));
    p = madd(p, x, REAL(18.275490116130619));
    p = madd(p, x, REAL(8.4604135118759017));
    return p;
}

#endif
