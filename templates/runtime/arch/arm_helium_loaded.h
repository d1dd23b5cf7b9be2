/* ---- Cortex-M55, for a loaded model ---- */

#define name_dot_loaded name_dot_halfwords /* the vector unit needs none of the scalar registers */
