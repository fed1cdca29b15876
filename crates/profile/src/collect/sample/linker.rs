//! Finds the function that a fixed call or jump reaches, through the PLT and the GOT too.

use std::collections::HashMap;

use iced_x86::FlowControl;
use itertools::Itertools;

use super::object::{Object, Place};
use vtable_binary::{Executable, Import, decode};

pub struct Linker {
    exports: HashMap<String, Vec<Place>>,
}

impl Linker {
    pub fn new(objects: &[Object]) -> Self {
        let exports = objects.iter().enumerate().flat_map(|(object, each)| {
            let exports = each.binary().into_iter().flat_map(Executable::exports);
            exports.map(move |(name, address)| (name.into(), Place { object, address }))
        });
        Self { exports: exports.into_group_map() }
    }

    /// Its start. `None` where only the loader could tell, as for a name that two files define.
    pub fn function(&self, objects: &[Object], named: Place) -> Option<Place> {
        let binary = objects[named.object].binary()?;
        let address = match binary.stubs_at(named.address) {
            Some(_) => entry_of_stub(binary, named.address)?,
            None => named.address,
        };
        let place = match binary.import_at(address) {
            Some(Import::Named(name)) => *self.exports.get(name)?.iter().all_equal_value().ok()?,
            Some(&Import::Own(address)) => Place { address, ..named },
            None => Place { address, ..named },
        };
        Some(Place { address: objects[place.object].binary()?.function_at(place.address)?.start, ..place })
    }
}

/// The entry of the GOT that it jumps through.
fn entry_of_stub(binary: &Executable, stub: u64) -> Option<u64> {
    let jump = decode(binary.code_from(stub)?, stub).find(|each| each.flow_control() != FlowControl::Next)?;
    jump.is_ip_rel_memory_operand().then(|| jump.ip_rel_memory_address())
}
