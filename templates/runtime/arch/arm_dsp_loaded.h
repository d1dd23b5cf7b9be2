/* ---- Cortex-M4, M7 and M33, for a loaded model ---- */

/* A loaded model's shifts and bounds take registers. Loading a word at a time needs two fewer than LDRD does. */
NAME_INLINE int32_t name_dot_loaded(int32_t sum, const void *row, const name_value_t *x, const name_rows_t *rows)
{
    if (!NAME_SPECIALISES) { /* one loop for every length */
        const name_value_t *const end = x + rows->length;
        do {
            int32_t first, second, low, high;
            __asm__ volatile("ldrd %0, %1, [%4], #8 \n ldrd %2, %3, [%5], #8"
                             : "=&r"(first), "=&r"(second), "=&r"(low), "=&r"(high), "+r"(row), "+r"(x) : : "memory");
            sum = name_smlad(second, high, name_smlad(first, low, sum));
        } while (x != end);
    } else if (rows->length > 16) {
        sum = name_dot_halfwords(sum, row, x, rows);
    } else {
        NAME_UNROLL_16
        for (int i = 0; i < rows->length; i += 2) {
            sum = name_smlad(name_load_word(name_after(row, 2 * i)), name_load_word(x + i), sum);
        }
    }
    return sum;
}
