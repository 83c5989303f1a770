// The steps of a program that are no kernels, under the names of NumPy's functions. A truth value is 0 or 1.
//
// These are compiled for each instruction set, so they call no inline function that another build may share.
#include "../core/target.hpp"
#include "../cpu/operation.hpp"

namespace distlib::DISTLIB_TARGET {
namespace {

#define DISTLIB_OPERATION(name, expression)                                                            \
  {name, [](double* __restrict result, const double* x, const double* y, const double* z, int count) { \
     for (int i = 0; i < count; ++i) {                                                                 \
       [[maybe_unused]] const double a = x[i], b = y[i], c = z[i];                                     \
       result[i] = expression;                                                                         \
     }                                                                                                 \
   }}

double binary_fraction(double x) {
  int exponent;
  return __builtin_frexp(x, &exponent);
}

int as_exponent(double x) { return x > 9999 ? 9999 : x > -9999 ? int(x) : -9999; }

}  // namespace

extern constexpr Operation operations[] = {
    DISTLIB_OPERATION("add", a + b),
    DISTLIB_OPERATION("subtract", a - b),
    DISTLIB_OPERATION("multiply", (a * b)),
    DISTLIB_OPERATION("divide", a / b),
    DISTLIB_OPERATION("negative", -a),
    DISTLIB_OPERATION("absolute", __builtin_fabs(a)),
    DISTLIB_OPERATION("copysign", __builtin_copysign(a, b)),
    DISTLIB_OPERATION("sqrt", __builtin_sqrt(a)),
    DISTLIB_OPERATION("floor", __builtin_floor(a)),
    DISTLIB_OPERATION("less", a < b ? 1.0 : 0.0),
    DISTLIB_OPERATION("less_equal", a <= b ? 1.0 : 0.0),
    DISTLIB_OPERATION("equal", a == b ? 1.0 : 0.0),
    DISTLIB_OPERATION("not_equal", a != b ? 1.0 : 0.0),
    DISTLIB_OPERATION("minimum", (a < b) | (a != a) ? a : b),
    DISTLIB_OPERATION("maximum", (a > b) | (a != a) ? a : b),
    DISTLIB_OPERATION("where", a != 0 ? b : c),
    DISTLIB_OPERATION("power", __builtin_pow(a, b)),
    DISTLIB_OPERATION("hypot", __builtin_hypot(a, b)),
    DISTLIB_OPERATION("nextafter", __builtin_nextafter(a, b)),
    DISTLIB_OPERATION("fraction", binary_fraction(a)),
    DISTLIB_OPERATION("exponent", __builtin_isfinite(a) && a != 0 ? __builtin_logb(a) + 1 : 0.0),
    DISTLIB_OPERATION("ldexp", __builtin_ldexp(a, as_exponent(b))),

    // A program uses these itself: the first repeats one number, and the second counts those that hold.
    {"fill",
     [](double* result, const double* x, const double*, const double*, int count) {
       const double value = *x;
       for (int i = 0; i < count; ++i) result[i] = value;
     }},
    {"count",
     [](double* result, const double* x, const double*, const double*, int count) {
       i64 holding = 0;
       for (int i = 0; i < count; ++i) holding += x[i] != 0;
       *result = double(holding);
     }},

    // These take one row. Each entry gets the sum of those before it, of those after it, or of all.
    {"earlier",
     [](double* result, const double* row, const double*, const double*, int length) {
       double sum = 0;
       for (int i = 0; i < length; sum += row[i++]) result[i] = sum;
     },
     true},
    {"later",
     [](double* result, const double* row, const double*, const double*, int length) {
       double sum = 0;
       for (int i = length - 1; i >= 0; sum += row[i--]) result[i] = sum;
     },
     true},
    {"total",
     [](double* result, const double* row, const double*, const double*, int length) {
       double sum = 0;
       for (int i = 0; i < length; ++i) sum += row[i];
       for (int i = 0; i < length; ++i) result[i] = sum;
     },
     true},
    {}};

#undef DISTLIB_OPERATION

}  // namespace distlib::DISTLIB_TARGET
