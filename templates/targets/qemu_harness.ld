/* The harness lives in the tightly coupled memory at address 0, apart from the image that it calls. */
ENTRY(start)
SECTIONS {
  .text 0 : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) }
  /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
