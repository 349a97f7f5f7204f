/* Runs the 24 rounds of Keccak-f[1600] on `WORD a[25]`, indexed x + 5y. The including function defines WORD.
 * The steps are cut to fit ARMv8's four SHA-3 instructions: XOR3, XOR_ROTATED, ROTATED_XOR and XOR_AND_NOT. */
for (int round = 0; round < 24; round++) {
    WORD parity[5], theta[5], b[25];
    UNROLLED for (int x = 0; x < 5; x++) parity[x] = XOR3(XOR3(a[x], a[x + 5], a[x + 10]), a[x + 15], a[x + 20]);
    UNROLLED for (int x = 0; x < 5; x++) theta[x] = XOR_ROTATED(parity[(x + 4) % 5], parity[(x + 1) % 5]);

    /* Backwards along π's cycle, each word goes to the place just left, so that no register needs copying. */
#define RHO_PI(x, y, offset) b[y + 5 * ((2 * x + 3 * y) % 5)] = ROTATED_XOR(a[x + 5 * y], theta[x], offset)
    b[0] = a[0] ^ theta[0];
    RHO_PI(1, 1, 44), RHO_PI(4, 1, 20), RHO_PI(2, 4, 61), RHO_PI(4, 2, 39);
    RHO_PI(0, 4, 18), RHO_PI(2, 0, 62), RHO_PI(2, 2, 43), RHO_PI(3, 2, 25);
    RHO_PI(4, 3, 8), RHO_PI(3, 4, 56), RHO_PI(0, 3, 41), RHO_PI(4, 0, 27);
    RHO_PI(4, 4, 14), RHO_PI(1, 4, 2), RHO_PI(3, 1, 55), RHO_PI(1, 3, 45);
    RHO_PI(0, 1, 36), RHO_PI(3, 0, 28), RHO_PI(3, 3, 21), RHO_PI(2, 3, 15);
    RHO_PI(1, 2, 10), RHO_PI(2, 1, 6), RHO_PI(0, 2, 3), RHO_PI(1, 0, 1);
#undef RHO_PI

    UNROLLED for (int i = 0; i < 25; i++) {
        int row = i - i % 5;
        a[i] = XOR_AND_NOT(b[i], b[row + (i + 2) % 5], b[row + (i + 1) % 5]);
    }
    a[0] ^= ROUND_CONSTANTS[round];
}
