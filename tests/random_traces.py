"""Makes random instructions on few registers and addresses, so that they depend on one another in every way."""

from hypothesis import strategies as st

from amxgen.isa import FORMS


def op(form, **fields):
    return FORMS[form](**fields)


REGISTER, ROW, ADDRESS = st.integers(0, 2), st.integers(0, 3), st.sampled_from([0, 16, 64, 128, 190])
INSTRUCTIONS = st.one_of(
    st.builds(op, st.sampled_from(["ldx", "ldy", "ldz", "stx", "sty", "stz"]), register=REGISTER, address=ADDRESS),
    st.builds(op, st.sampled_from(["ldx_x2", "stx_x2"]), register=REGISTER, address=st.sampled_from([0, 128])),
    st.builds(op, st.sampled_from(["mac16", "mac16_vector"]), z=ROW, x=ADDRESS, y=ADDRESS, drop_z=st.booleans()),
    st.builds(op, st.sampled_from(["extrh", "extrv", "extrh_copy_x4"]), z=ROW, offset=ADDRESS, lane_type=st.just(2)),
    st.builds(op, st.just("mac16_vector"), z=ROW, x=ADDRESS, x_bytes=st.just(1), y_bytes=st.just(1)),
    st.builds(op, st.sampled_from(["fma16", "fma32", "fms64", "fma32_vector"]), z=ROW, x=ADDRESS, drop_z=st.booleans()),
    st.builds(op, st.sampled_from(["vecfp", "vecfp_x4", "matfp"]), z=ROW, x=ADDRESS, widths=st.integers(0, 4)),
    st.builds(op, st.sampled_from(["extrh_round", "extrv_round"]), z=ROW, offset=ADDRESS, lane_type=st.just(9)),
    st.builds(op, st.just("genlut_lookup"), mode=st.just(14), target=REGISTER, offset=ADDRESS),
)
