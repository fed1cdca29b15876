//! An executable or a library, which is read only as far as samples fall in it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;

use super::code::{Code, retpoline_frame};
use crate::collect::source::{file_name, is_loader};
use crate::data::{LONGEST_NAME, UNNAMED_CODE};
use vtable_binary::{Executable, Frame, Symbol};
use vtable_core::{cut, demangled};

/// An address in the object with this index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub object: usize,
    pub address: u64,
}

/// An instruction, or a return address.
#[derive(Clone, Copy)]
pub struct Point {
    pub address: u64,
    /// Where its function starts.
    pub function: Place,
    pub role: Role,
    pub frame: Option<Frame>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// A part of `dynamic_cast` or `downcast_ref`.
    Cast,
    /// The standard library's, such as `std::function`'s. Its calls are charged to its caller.
    Wrapper,
    Retpoline,
    /// The PLT, the dynamic loader and the kernel's own library, whose branches aren't the program's choice.
    System,
    /// It has no file, or no unwinding tables.
    Unreadable,
}

static ROLES: LazyLock<[(Role, Regex); 2]> = LazyLock::new(|| {
    let casts = r"^__dynamic_cast$|^__cxxabiv1::.*(dyncast|_dst|find_public_src)$|core::(any::Any|error::Error)\b.*::(type_id|is|downcast\w*)(::<.*)?$";
    let wrappers = r"^std::(__1::)?(((move_only_)?function|__function::__(value|policy)_func)<.*>::operator\(\)|dynamic_pointer_cast)|^<alloc::boxed::Box<.* as core::ops::function::Fn|^core::ops::function::impls::";
    [(Role::Cast, casts), (Role::Wrapper, wrappers)]
        .map(|(role, names)| (role, Regex::new(names).expect("it is valid")))
});

#[derive(Default)]
pub struct Object {
    index: usize,
    pub name: String,
    binary: Option<Executable>,
    is_system: bool,
    symbols: OnceCell<Vec<Symbol>>,
    /// By the offset in the file, and whether it is a return address.
    points: HashMap<(u64, bool), Point>,
    roles: HashMap<u64, Role>,
    code: HashMap<u64, Arc<Code>>,
}

impl Object {
    pub fn unnamed() -> Self {
        Self { name: UNNAMED_CODE.into(), ..Self::default() }
    }

    pub fn new(index: usize, path: &Path, is_there: bool) -> Self {
        let name = cut(file_name(&path.to_string_lossy()), LONGEST_NAME / 2);
        let binary = (is_there && path.is_absolute()).then(|| Executable::open(path).ok()).flatten();
        let is_system = is_loader(&name) || path.is_relative();
        Self { index, name, is_system, binary: binary.filter(|binary| binary.is_x86_64), ..Self::default() }
    }

    pub fn is_overwritten(&self) -> bool {
        self.binary.as_ref().is_some_and(Executable::is_overwritten)
    }

    pub fn binary(&self) -> Option<&Executable> {
        self.binary.as_ref().filter(|binary| !binary.is_overwritten())
    }

    /// Of the function that has this address.
    pub fn symbol(&self, address: u64) -> Option<&str> {
        let read =
            || self.binary().iter().flat_map(|binary| binary.symbols()).filter(|each| each.is_code).collect();
        let symbols = self.symbols.get_or_init(read);
        let below = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
        let aliases = below.chunk_by(|a, b| a.address == b.address).next_back()?.iter();
        let own = aliases.filter(|symbol| address == symbol.address || address < symbol.end);
        own.map(|symbol| symbol.mangled.as_str()).min_by_key(|name| name.len())
    }

    pub fn point(&mut self, offset: u64, is_return: bool) -> Point {
        if let Some(&point) = self.points.get(&(offset, is_return)) {
            return point;
        }
        // A call may be the last instruction of its function.
        let point = self
            .read_point(offset.wrapping_sub(is_return.into()))
            .map(|point| Point { address: point.address + u64::from(is_return), ..point });
        let role = if self.is_system { Role::System } else { Role::Unreadable };
        let point = point.unwrap_or(Point { address: 0, function: self.place(0), role, frame: None });
        self.points.insert((offset, is_return), point);
        point
    }

    fn read_point(&mut self, offset: u64) -> Option<Point> {
        let binary = self.binary()?;
        let address = binary.address_of(offset)?;
        let point = |start, role, frame| Some(Point { address, function: self.place(start), role, frame });
        if let Some(stubs) = binary.stubs_at(address) {
            return point(stubs.start, Role::System, Some(Frame::EMPTY));
        }
        if let Some(frame) = retpoline_frame(binary, address) {
            return point(address, Role::Retpoline, Some(frame));
        }
        let start = binary.function_at(address)?.start;
        let point = point(start, Role::Plain, binary.frame_at(address))?;
        Some(Point { role: self.role(start), ..point })
    }

    pub fn role(&mut self, function: u64) -> Role {
        if let Some(&role) = self.roles.get(&function) {
            return role;
        }
        // Demangling is slow.
        let telling = ["cast", "cxxabi", "function", "_func", "core"];
        let name = self
            .symbol(function)
            .filter(|name| telling.iter().any(|part| name.contains(part)))
            .map(demangled);
        let named = name.and_then(|name| ROLES.iter().find(|(_, names)| names.is_match(&name)));
        let role = if self.is_system { Role::System } else { named.map_or(Role::Plain, |(role, _)| *role) };
        self.roles.insert(function, role);
        role
    }

    pub fn code(&mut self, function: u64) -> Arc<Code> {
        if !self.code.contains_key(&function) {
            let code =
                self.binary().filter(|_| !self.is_system).and_then(|binary| Code::of(binary, function));
            self.code.insert(function, code.unwrap_or_default().into());
        }
        self.code[&function].clone()
    }

    fn place(&self, address: u64) -> Place {
        Place { object: self.index, address }
    }
}
