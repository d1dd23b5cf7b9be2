/* boards/BOARD.ld gives FLASH, RAM and STACK_BYTES. */
ENTRY(on_reset)

SECTIONS
{
    .text : {
        KEEP(*(.core_vectors))
        KEEP(*(.device_vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The stack comes first, so that an overflow leaves RAM instead of running into the samples. */
    .stack (NOLOAD) : {
        . += STACK_BYTES;
        stack_top = .;
    } > RAM
    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* COMMON)
        bss_end = .;
    } > RAM
}
