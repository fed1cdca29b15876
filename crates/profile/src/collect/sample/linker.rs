//! Finds the function that a fixed call or jump reaches, following the PLT and the GOT as the dynamic linker would.

use std::collections::HashMap;

use itertools::Itertools;
use vtable_binary::{Executable, GotEntry};

use super::mapped_file::{FileAddress, MappedFile};

/// The symbols that all the mapped files export.
pub struct ExportIndex {
    definitions: HashMap<String, Vec<FileAddress>>,
}

impl ExportIndex {
    pub fn new(files: &[MappedFile]) -> Self {
        let mut definitions = HashMap::<_, Vec<_>>::new();
        for (file, mapped) in files.iter().enumerate() {
            let Some(executable) = mapped.executable() else { continue };
            for (name, address) in executable.exports() {
                definitions.entry(name.into()).or_default().push(FileAddress { file, address });
            }
        }
        Self { definitions }
    }

    /// Returns the start of the function that `target` leads to. That may be code, a PLT stub or a GOT entry.
    ///
    /// It returns `None` where only the real loader could tell, as for a name that two files define.
    pub fn resolve(&self, files: &[MappedFile], target: FileAddress) -> Option<FileAddress> {
        let executable = files[target.file].executable()?;
        let is_stub = executable.plt_section_at(target.address).is_some();
        let address = if is_stub { got_entry_of_stub(executable, target.address)? } else { target.address };

        let code = match executable.got_entry_at(address) {
            Some(GotEntry::Symbol(name)) => *self.definitions.get(name)?.iter().all_equal_value().ok()?,
            Some(&GotEntry::Local(address)) => FileAddress { file: target.file, address },
            None => FileAddress { file: target.file, address },
        };
        let function = files[code.file].executable()?.function_at(code.address)?;
        Some(FileAddress { file: code.file, address: function.start })
    }
}

fn got_entry_of_stub(executable: &Executable, stub: u64) -> Option<u64> {
    let jump = executable.processor()?.stub_jump(executable.code_from(stub)?, stub)?;
    Some(jump.got_entry)
}
