from amxgen.dsl import Kernel, i16, kernel


@kernel
def mulhi(k: Kernel):
    out, a = k.output("out", 32, dtype=i16), k.input("a", 32, dtype=i16)
    k.spec(lambda a: a * 40318 >> 27)
    out[:] = a.times(40318, shift=27)
