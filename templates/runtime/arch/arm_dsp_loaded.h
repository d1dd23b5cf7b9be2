/* ---- Cortex-M4, M7 and M33, for a loaded model ---- */

/* A loaded model's shifts and bounds take registers. Loading a word at a time needs two fewer than LDRD does. */
NAME_INLINE int32_t name_dot_loaded(int32_t sum, const void *row, const name_value_t *x, const name_rows_t *rows)
{
    if (!NAME_SPECIALISES || (rows->length > 16)) {
        return name_dot_halfwords(sum, row, x, rows);
    }
    NAME_UNROLL_16
    for (int i = 0; i < rows->length; i += 2) {
        sum = name_smlad(name_load_word(name_after(row, 2 * i)), name_load_word(x + i), sum);
    }
    return sum;
}
