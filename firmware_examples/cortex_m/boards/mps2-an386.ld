/* Arm MPS2 with the AN386 image: Cortex-M4. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
STACK_BYTES = 32K;
