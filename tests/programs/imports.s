# A library for samples to be laid on, whose calls all go through the PLT or the GOT. It is never run.
.globl forwarder, relay, sequel
main: .cfi_startproc
    call forwarder@PLT
after_stub: call *forwarder@GOTPCREL(%rip)
after_entry: mov forwarder@GOTPCREL(%rip), %rbx
    call *%rbx
after_register: call relay@PLT
after_relay: call *own@GOTPCREL(%rip)
after_own: call missing@PLT
after_missing: ret
    .cfi_endproc

.macro function name
    .type \name, @function
\name: .cfi_startproc
.endm

function forwarder
    test %rdi, %rdi
    je sequel@PLT
tail: jmp *8(%rdi)
    .cfi_endproc

function relay
    jmp forwarder@PLT
    .cfi_endproc

function own
    jmp relay@PLT
    .cfi_endproc

function sequel
    ret
    .cfi_endproc

function method
    ret
    .cfi_endproc

.section .note.GNU-stack, "", @progbits
