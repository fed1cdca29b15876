//! The kind of machine that a file is for, and what the dynamic relocations of each kind write.

use anyhow::{Result, bail, ensure};
use object::{Architecture, BinaryFormat, Object, RelocationFlags, elf};

const USUAL_PAGE_BYTES: u64 = 4 << 10;
const APPLE_SILICON_PAGE_BYTES: u64 = 16 << 10;
/// A mask for Mach-O's pointers. Apple's ABI keeps flags in the top byte of some, such as that to a `type_info`'s name.
pub(crate) const WITHOUT_TOP_BYTE: u64 = u64::MAX >> 8;

/// A file format and a processor. All the supported ones are little-endian.
#[derive(Clone, Copy, PartialEq)]
pub struct Target {
    pub format: &'static str,
    pub processor: &'static str,
    /// The size of a pointer.
    pub word_bytes: u64,
    pub page_bytes: u64,
    /// Whether the lowest bit of a pointer to a function chooses Arm's Thumb instructions, and isn't part of the
    /// address.
    pub has_thumb_bit: bool,
}

impl Target {
    pub(crate) const WASM: Self = Self {
        format: "wasm",
        processor: "wasm32",
        word_bytes: 4,
        page_bytes: USUAL_PAGE_BYTES,
        has_thumb_bit: false,
    };

    pub(crate) fn of(file: &object::File) -> Result<Self> {
        let architecture = file.architecture();
        let (processor, word_bytes) = match architecture {
            Architecture::X86_64 => ("x86-64", 8),
            Architecture::I386 => ("i386", 4),
            Architecture::Aarch64 => ("aarch64", 8),
            Architecture::Arm => ("32-bit Arm", 4),
            Architecture::Riscv32 => ("32-bit RISC-V", 4),
            Architecture::Riscv64 => ("64-bit RISC-V", 8),
            other => bail!("it is for {other:?}, and only x86, Arm, RISC-V and wasm are supported"),
        };
        ensure!(file.is_little_endian(), "it is big-endian, which isn't supported");

        let format = match file.format() {
            BinaryFormat::Elf => "ELF",
            BinaryFormat::MachO => "Mach-O",
            BinaryFormat::Coff => "COFF",
            other => bail!("its format is {other:?}, which isn't supported"),
        };
        let is_apple_silicon = file.format() == BinaryFormat::MachO && architecture == Architecture::Aarch64;
        Ok(Self {
            format,
            processor,
            word_bytes,
            page_bytes: if is_apple_silicon { APPLE_SILICON_PAGE_BYTES } else { USUAL_PAGE_BYTES },
            has_thumb_bit: architecture == Architecture::Arm,
        })
    }

    /// Returns the address of a function's first instruction, given the value of a pointer to it.
    pub(crate) fn function_address(self, pointer: u64) -> u64 {
        if self.has_thumb_bit { pointer & !1 } else { pointer }
    }

    /// Returns the word at the start of `bytes`.
    pub(crate) fn read_word(self, bytes: &[u8]) -> Option<u64> {
        if self.word_bytes == 8 {
            Some(u64::from_le_bytes(*bytes.first_chunk()?))
        } else {
            Some(u32::from_le_bytes(*bytes.first_chunk()?).into())
        }
    }

    /// Returns the value of a word that holds a signed number.
    pub fn sign_extend(self, word: u64) -> i64 {
        if self.word_bytes == 8 { word as i64 } else { (word as i32).into() }
    }
}

/// What a dynamic relocation writes into its word.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RelocationEffect {
    /// An address in the same file: the addend, moved by as much as the file was.
    Relative,
    /// The address of a symbol plus the addend, in ordinary data.
    SymbolAddress,
    /// The address of a symbol, in an entry of the GOT.
    GotEntry,
    /// Anything else, such as a thread-local offset or a copy of a library's variable.
    Other,
}

impl RelocationEffect {
    /// Classifies one of an ELF file's dynamic relocations. Each processor's psABI defines their types.
    pub fn of(architecture: Architecture, flags: RelocationFlags) -> Self {
        use Architecture::{Aarch64, Arm, I386, Riscv32, Riscv64, X86_64};

        let RelocationFlags::Elf { r_type } = flags else { return Self::Other };
        match (architecture, r_type) {
            (X86_64, elf::R_X86_64_RELATIVE)
            | (I386, elf::R_386_RELATIVE)
            | (Aarch64, elf::R_AARCH64_RELATIVE)
            | (Arm, elf::R_ARM_RELATIVE)
            | (Riscv32 | Riscv64, elf::R_RISCV_RELATIVE) => Self::Relative,

            (X86_64, elf::R_X86_64_64)
            | (I386, elf::R_386_32)
            | (Aarch64, elf::R_AARCH64_ABS64)
            | (Arm, elf::R_ARM_ABS32)
            | (Riscv32, elf::R_RISCV_32)
            | (Riscv64, elf::R_RISCV_64) => Self::SymbolAddress,

            (X86_64, elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT)
            | (I386, elf::R_386_GLOB_DAT | elf::R_386_JMP_SLOT)
            | (Aarch64, elf::R_AARCH64_GLOB_DAT | elf::R_AARCH64_JUMP_SLOT)
            | (Arm, elf::R_ARM_GLOB_DAT | elf::R_ARM_JUMP_SLOT)
            | (Riscv32 | Riscv64, elf::R_RISCV_JUMP_SLOT) => Self::GotEntry,

            _ => Self::Other,
        }
    }
}
