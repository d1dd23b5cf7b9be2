/* The loop over rows, so that Python makes one call however many there are. */
#include <stddef.h>
#include <stdint.h>

void edgesvm_entry(const void *input, int32_t *output);

#ifdef _WIN32
__declspec(dllexport)
#endif
void edgesvm_run_rows(const char *inputs, size_t rows, size_t row_bytes, int32_t *outputs, size_t words)
{
    size_t row;
    for (row = 0; row < rows; row++) edgesvm_entry(inputs + row * row_bytes, outputs + row * words);
}
