/* Defines the functions of math.h that activations call. They are close to a Mac's, but may round differently. */
#include "runtime.h"

/* The return address of the first call. Retuning checks it, since code that uses these may give other bits on a Mac. */
void *amxgen_approximated;

static const double LN_2 = 0.6931471805599453, ROOT_OF_PI = 1.772453850905516;

static double exponential(double x) {
    if (!(x > -746)) return x < 0 ? 0 : x;
    if (x > 710) return __builtin_inf();
    int twos = (int)__builtin_rint(x / LN_2);
    double rest = x - twos * LN_2, sum = 1;
    for (int n = 14; n; n--) sum = 1 + sum * rest / n;
    for (; twos > 0; twos--) sum *= 2;
    for (; twos < 0; twos++) sum /= 2;
    return sum;
}

static double logarithm(double x) {
    if (!(x > 0)) return x == 0 ? -__builtin_inf() : __builtin_nan("");
    if (x == __builtin_inf()) return x;
    int twos = 0;
    for (; x > 1.5; x /= 2) twos++;
    for (; x < 0.75; x *= 2) twos--;
    double ratio = (x - 1) / (x + 1), sum = 0;
    for (int n = 23; n > 0; n -= 2) sum = 1.0 / n + sum * ratio * ratio;
    return twos * LN_2 + 2 * ratio * sum;
}

static double hyperbolic_tangent(double x) {
    return __builtin_fabs(x) < 1e-5 ? x : 1 - 2 / (exponential(2 * x) + 1);
}

static double error_function(double x) {
    if (__builtin_fabs(x) > 6) return __builtin_copysign(1, x);
    double term = x, sum = x;
    for (int n = 3; __builtin_fabs(term) > 1e-17 * __builtin_fabs(sum); n += 2) sum += term *= 2 * x * x / n;
    return 2 / ROOT_OF_PI * exponential(-x * x) * sum;
}

static double power(double x, double y) {
    if (y == 0 || x == 1) return 1;
    if (x >= 0 || __builtin_rint(y) != y) return exponential(y * logarithm(x));
    return (__builtin_rint(y / 2) == y / 2 ? 1 : -1) * exponential(y * logarithm(-x));
}

#define DEFINE(type, name, parameters, value)                                        \
    type name parameters {                                                           \
        if (!amxgen_approximated) amxgen_approximated = __builtin_return_address(0); \
        return (type)(value);                                                        \
    }
#define OF_ONE(name, value) DEFINE(double, name, (double x), value) DEFINE(float, name##f, (float x), value)

OF_ONE(exp, exponential(x))
OF_ONE(exp2, exponential(x * LN_2))
OF_ONE(log, logarithm(x))
OF_ONE(log2, logarithm(x) / LN_2)
OF_ONE(tanh, hyperbolic_tangent(x))
OF_ONE(erf, error_function(x))
DEFINE(double, pow, (double x, double y), power(x, y))
DEFINE(float, powf, (float x, float y), power(x, y))
