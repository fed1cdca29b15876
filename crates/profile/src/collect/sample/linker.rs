//! Finds the functions that a fixed call or jump reaches, following the PLT and the GOT as the dynamic linker would.

use std::collections::HashMap;

use itertools::Itertools;
use vtable_binary::GotEntry;

use super::mapped_file::{FileAddress, MappedFile, skip_stub};
use crate::collect::role::FunctionRole;

/// How many functions have their fixed jumps followed, in a search for where a call leads.
const MAX_FOLLOWED_FUNCTIONS: usize = 8;

/// All the mapped files, with the symbols that they export.
pub struct Linker<'a> {
    pub files: &'a [MappedFile],
    definitions: HashMap<&'a str, Vec<FileAddress>>,
}

impl<'a> Linker<'a> {
    pub fn new(files: &'a [MappedFile]) -> Self {
        let mut definitions = HashMap::<_, Vec<_>>::new();
        for (file, mapped) in files.iter().enumerate() {
            let Some(executable) = mapped.executable() else { continue };
            for (name, address) in executable.exports() {
                definitions.entry(name).or_default().push(FileAddress { file, address });
            }
        }
        Self { files, definitions }
    }

    /// Returns the address that a symbol has, unless no file defines it or several do.
    pub fn definition(&self, name: &str) -> Option<FileAddress> {
        self.definitions.get(name)?.iter().copied().all_equal_value().ok()
    }

    /// Returns the start of the function that `target` leads to. That may be code, a PLT stub or a GOT entry.
    ///
    /// It returns `None` where only the real loader could tell, as for a name that two files define.
    pub fn resolve(&self, target: FileAddress) -> Option<FileAddress> {
        let executable = self.files[target.file].executable()?;
        let address = skip_stub(executable, target.address)?;
        let code = match executable.got_entry_at(address) {
            Some(GotEntry::Symbol(name)) => self.definition(name)?,
            Some(&GotEntry::Local(address)) => target.with_address(address),
            None => target.with_address(address),
        };
        let function = self.files[code.file].executable()?.function_at(code.address)?;
        Some(code.with_address(function.start))
    }

    /// Returns `first` and the functions that it goes on to by fixed jumps, in breadth-first order.
    pub fn reached_by_fixed_jumps(&self, first: FileAddress) -> Vec<FileAddress> {
        let mut reached = vec![first];
        for next in 0..MAX_FOLLOWED_FUNCTIONS {
            let Some(&function) = reached.get(next) else { break };
            for target in self.fixed_jump_targets(function).into_iter().flatten() {
                if !reached.contains(&target) {
                    reached.push(target);
                }
            }
        }
        reached
    }

    pub fn has_unresolved_jump(&self, function: FileAddress) -> bool {
        self.fixed_jump_targets(function).contains(&None)
    }

    /// Returns the function that each of a function's fixed jumps leads to, or `None` for one that can't be resolved.
    fn fixed_jump_targets(&self, function: FileAddress) -> Vec<Option<FileAddress>> {
        let map = self.files[function.file].site_map(function.address);
        map.fixed_jumps.iter().map(|jump| self.resolve(function.with_address(jump.target))).collect()
    }

    /// Returns the tail call by which a call's target goes on to a function of this role, unless the target is one.
    pub fn tail_call_behind(&self, role: FunctionRole, target: FileAddress) -> Option<FileAddress> {
        if self.files[target.file].role_of_target(target.address) == Some(role) {
            return None;
        }
        self.tail_call_into(role, self.resolve(target)?)
    }

    /// Returns the address of the tail call by which `first` ends up in a function of this role, if it has one.
    pub fn tail_call_into(&self, role: FunctionRole, first: FileAddress) -> Option<FileAddress> {
        for function in self.reached_by_fixed_jumps(first) {
            let file = &self.files[function.file];
            let map = file.site_map(function.address);
            if let Some(jump) =
                map.fixed_jumps.iter().find(|jump| file.role_of_target(jump.target) == Some(role))
            {
                return Some(function.with_address(jump.address));
            }
        }
        None
    }
}
