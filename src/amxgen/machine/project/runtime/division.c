/* Divides 128-bit integers, which the compiler leaves to its library. */
#include "runtime.h"

typedef unsigned __int128 wide;

static wide divide(wide dividend, wide divisor, int want_remainder) {
    wide quotient = 0, bit = divisor != 0;
    for (; bit && divisor < dividend && !(divisor >> 127); bit <<= 1) divisor <<= 1;
    for (; bit; bit >>= 1, divisor >>= 1)
        if (dividend >= divisor) {
            dividend -= divisor;
            quotient |= bit;
        }
    return want_remainder ? dividend : quotient;
}

static wide negated_if(int negative, wide value) { return negative ? -value : value; }
static wide magnitude(__int128 value) { return negated_if(value < 0, (wide)value); }

wide __udivti3(wide a, wide b) { return divide(a, b, 0); }
wide __umodti3(wide a, wide b) { return divide(a, b, 1); }
wide __divti3(__int128 a, __int128 b) { return negated_if((a < 0) != (b < 0), divide(magnitude(a), magnitude(b), 0)); }
wide __modti3(__int128 a, __int128 b) { return negated_if(a < 0, divide(magnitude(a), magnitude(b), 1)); }
