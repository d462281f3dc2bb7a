/* firmware_sim/bare_metal.py fills in each machine's addresses. */
ENTRY(start)
SECTIONS {
    flash_start = $flash;
    .text $flash : { KEEP(*(.start)) . = $mark; KEEP(*(.mark)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
    flash_end = .;
    .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
    ASSERT(SIZEOF(.data) == 0, "The library must have no variables of its own.")
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
stack_top = $ram + 0x20000;
work = stack_top;
given = $request;
