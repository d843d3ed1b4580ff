# shellcheck shell=bash
printf _ZN2ns6ParserIiE4nextERKSt6vectorIS1_SaIS1_EE.isra.0.cold >c++
printf _ZZ4mainENKUliE_clEi@plt >lambda
printf _ZN4shop4cart5total17h0123456789abcdefE.llvm.12 >rust-legacy
printf _RINvNtCs1234_4shop4cart5totalRShEB4_ >rust-v0
