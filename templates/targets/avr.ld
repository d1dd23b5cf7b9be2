/* An image for measuring: no start-up code, since the simulator loads the variables where they live.
   As on any AVR, constants outside program memory take RAM as well as flash. */
SECTIONS {
  .text : { *(.progmem*) . = ALIGN(2); *(.text .text.*) } > FLASH
  .data : { *(.data .data.* .rodata .rodata.*) } > RAM
  .bss : { *(.bss .bss.* COMMON) } > RAM
}
