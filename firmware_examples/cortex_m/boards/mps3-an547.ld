/* Arm MPS3 with the AN547 image: Cortex-M55, running from its tightly coupled memories. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}
STACK_BYTES = 32K;
