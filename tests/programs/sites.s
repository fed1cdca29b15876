# Code for samples to be laid on. It is never run. No function but `framed` has a frame.
.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

function main
    mov (%rdi), %rax
argument: mov %rbx, %rsi
virtual: call *16(%rax)
after_virtual: nop
idle: call method
after_direct: call forwarder
after_forwarder: call *pointer@GOTPCREL(%rip)
after_import: nop
cast: call __dynamic_cast
after_cast: nop
wrapped: call _ZNKSt8functionIFvvEEclEv
after_wrapped: test %eax, %eax
    je joined
    call *%rdx
joined: mov pointer@GOTPCREL(%rip), %rbx
hoisted: call *%rbx
after_hoisted: jne hoisted
guarded: call thunk
after_guarded: ret
end main

function method
    mov 8(%rdi), %eax
loaded: add $1, %eax
body: ret
end method

function framed
    push %rbx
    .cfi_adjust_cfa_offset 8
pushed: nop
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end framed

function spinning
    dec %edi
    jne spinning
    ret
end spinning

function forwarder
    mov (%rdi), %rax
tail: jmp *8(%rax)
end forwarder

function __dynamic_cast
    call *(%rax)
within_cast: ret
end __dynamic_cast

function _ZNKSt8functionIFvvEEclEv
wrappers: call *24(%rdi)
within_wrapper: ret
end _ZNKSt8functionIFvvEEclEv

function decorator
    add $8, %rdi
inner_object: mov (%rdi), %rdi
    mov (%rdi), %rax
passes_on: jmp *8(%rax)
end decorator

function filter
    test %esi, %esi
    je 1f
    mov (%rdi), %rax
filtered: jmp *8(%rax)
1:  ret
end filter

function speculates
    mov (%rdi), %rax
slot: mov 16(%rax), %rax
    cmp $method, %rax
tests: jne fallback
inlined: mov 8(%rdi), %eax
    add $1, %eax
protected: ret
fallback: jmp *%rax
end speculates

# This loop's end test is followed by a dynamic call through the tested register, and is no guard.
function walks
1:  call *8(%rbx)
    mov (%rbx), %rbx
    cmp %r12, %rbx
at_end: jne 1b
    ret
end walks

function thunk
    call hop
1:  pause
    jmp 1b
hop: mov %rcx, (%rsp)
    ret
end thunk

function switches
    lea cases(%rip), %rdx
    movslq (%rdx,%rdi,4), %rax
    add %rdx, %rax
first_jump: jmp *%rax
first_case: nop
    nop
long_case: jmp *more_cases(,%rsi,8)
second_case: ret
end switches

function threaded
    mov (%rdi), %rax
goto: jmp *%rax
    .p2align 4
label: add $8, %rdi
    jmp *(%rdi)
end threaded

bare: ret

.section .rodata
cases: .long first_case - cases, first_case - cases
more_cases: .quad second_case, 0
.weak pointer
.section .note.GNU-stack, "", @progbits
