//! Reads the layouts of C++'s classes, and works out how each would be laid out with no vtable pointer.
//!
//! Taking a pointer out of a class doesn't always make it one word smaller. If a member needs an alignment of 16, the
//! word may just become padding. If none needs 8, the padding at the end may go too. So the class's fields are placed
//! again, in the same order, each at its own alignment.
//!
//! A compiler may describe a class in one unit, and only declare it in the others. Bases are therefore kept by name,
//! and are looked up once every unit has been read.

use std::iter;
use std::sync::LazyLock;

use gimli::UnitOffset;
use regex_lite::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, Unit, entry_name, referenced_entry};

/// The deepest nesting of types, and the most bases of one class, that are followed. A damaged file may have a circle.
const MAX_DEPTH: usize = 64;
const MAX_BASES: usize = 256;
/// No size or offset is believed to be larger, so their sums can't overflow.
const MAX_BYTES: u64 = 1 << 40;
/// The least alignment that is greater than that of a pointer on any target.
const OVER_ALIGNMENT: u64 = 16;

/// clang names a nameless type by its place, as in `(lambda at /src/job.cpp:2:8)`. The folders are removed from such
/// a name, because users share their reports.
static FOLDERS_OF_NAMELESS_TYPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" at .*?([^/]*?:\d+:\d+\))").expect("the pattern is valid"));

/// The size and the alignment of a type, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeLayout {
    pub size: u64,
    pub alignment: u64,
}

/// A class that has a vtable.
pub struct CppClass {
    /// The qualified name, as the compiler spells it.
    pub name: String,
    /// The mangled name of one of the class's methods, from which a demangler's spelling of its name follows.
    pub method_symbol: Option<String>,
    pub size: u64,
    /// The direct bases that have vtables, or that were only declared.
    pub bases: Vec<CppBase>,
    /// The alignment that `alignas` asks for, or 1.
    requested_alignment: u64,
    /// The class's data members, and its other bases.
    fields: Vec<Field>,
}

pub struct CppBase {
    pub name: String,
    /// The base's offset in the class, or `None` if it is virtual.
    offset: Option<u64>,
}

#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    /// The layout of the field's type, or `None` if that was only declared.
    layout: Option<TypeLayout>,
}

/// All the classes of a program that have vtables, by their qualified names. Classes that are private to different
/// source files may share a name.
#[derive(Default)]
pub struct CppClasses(FxHashMap<String, Vec<CppClass>>);

impl CppClasses {
    pub fn iter(&self) -> impl Iterator<Item = &CppClass> {
        self.0.values().flatten()
    }

    /// Returns the class of this name, if there is exactly one.
    pub fn get(&self, name: &str) -> Option<&CppClass> {
        match &self.0.get(name)?[..] {
            [class] => Some(class),
            _ => None,
        }
    }

    fn contains(&self, name: &str, size: u64) -> bool {
        self.0.get(name).is_some_and(|namesakes| namesakes.iter().any(|class| class.size == size))
    }

    pub(super) fn extend(&mut self, other: Self) {
        for class in other.0.into_values().flatten() {
            if !self.contains(&class.name, class.size) {
                self.0.entry(class.name.clone()).or_default().push(class);
            }
        }
    }

    /// Returns the layout that a class would have with no vtable pointers, or `None` if too little is known of its
    /// parts.
    pub fn plain_layout(&self, class: &CppClass) -> Option<TypeLayout> {
        let mut plain = TypeLayout { size: 0, alignment: 1 };
        let mut seen_virtual_bases = FxHashSet::default();
        // A virtual base comes after all the rest of the object, and only once.
        let mut parts = vec![class];
        let mut visited_bases = 0;
        while let Some(part) = parts.pop() {
            let mut fields = Vec::new();
            let mut pending = vec![(part, 0)];
            while let Some((current, start)) = pending.pop() {
                plain.alignment = plain.alignment.max(current.requested_alignment);
                fields.extend(
                    current.fields.iter().map(|field| Field { offset: start + field.offset, ..*field }),
                );
                for base in &current.bases {
                    visited_bases += 1;
                    let base_class = self.get(&base.name).filter(|_| visited_bases <= MAX_BASES)?;
                    match base.offset {
                        Some(offset) => pending.push((base_class, start + offset)),
                        None if seen_virtual_bases.insert(&base.name) => parts.push(base_class),
                        None => {}
                    }
                }
            }
            fields.sort_by_key(|field| field.offset);
            append_fields(&mut plain, &fields, part.size)?;
        }
        // Even an empty class takes a byte.
        plain.size = plain.size.max(1).next_multiple_of(plain.alignment);
        Some(plain)
    }
}

/// Places sorted fields after those that `plain` already has. They come from a class of `class_size` bytes.
fn append_fields(plain: &mut TypeLayout, fields: &[Field], class_size: u64) -> Option<()> {
    let mut previous_end = 0;
    for (index, field) in fields.iter().enumerate() {
        let next_offset = fields.get(index + 1).map_or(class_size, |next| next.offset);
        let layout = field.layout.or_else(|| layout_from_room(field.offset, next_offset))?;
        let end = field.offset + layout.size;

        if field.offset < previous_end {
            // Bit-fields share their storage, and a field may lie in the padding at the end of a base.
            plain.size += end.saturating_sub(previous_end);
        } else {
            plain.size = plain.size.next_multiple_of(layout.alignment) + layout.size;
        }
        plain.alignment = plain.alignment.max(layout.alignment);
        previous_end = previous_end.max(end);
    }
    Some(())
}

/// Takes a field of an undescribed type to fill the room that it has. Returns `None` if it may be over-aligned.
fn layout_from_room(offset: u64, next_offset: u64) -> Option<TypeLayout> {
    let greatest_alignment = 1 << (offset | next_offset | OVER_ALIGNMENT).trailing_zeros();
    let size = next_offset.checked_sub(offset)?;
    (greatest_alignment < OVER_ALIGNMENT).then_some(TypeLayout { size, alignment: greatest_alignment })
}

/// Reads the classes of one unit.
pub struct ClassReader<'a> {
    unit: Unit<'a>,
    /// The parent of each entry that is a class or can contain one. The unit's root isn't among the parents.
    parents: FxHashMap<UnitOffset, UnitOffset>,
    layouts: FxHashMap<UnitOffset, Option<TypeLayout>>,
}

impl<'a> ClassReader<'a> {
    pub fn new(unit: Unit<'a>, parents: FxHashMap<UnitOffset, UnitOffset>) -> Self {
        Self { unit, parents, layouts: FxHashMap::default() }
    }

    /// Adds the class whose entry is at `offset`, unless another unit has described it already.
    pub fn add_class(&mut self, offset: UnitOffset, classes: &mut CppClasses) -> Option<()> {
        let entry = self.unit.entry(offset).ok()?;
        let name = self.qualified_name(offset)?;
        let size = number(&entry, gimli::DW_AT_byte_size)?;
        if classes.contains(&name, size) {
            return None;
        }

        let mut class = CppClass {
            name: name.clone(),
            method_symbol: None,
            size,
            bases: Vec::new(),
            requested_alignment: requested_alignment(&entry),
            fields: Vec::new(),
        };
        for child in self.children(offset) {
            match child.tag() {
                gimli::DW_TAG_inheritance => self.add_base(&child, &mut class)?,
                // The only member that the compiler makes up is the vtable pointer.
                gimli::DW_TAG_member
                    if is_data_member(&child) && !child.has_attr(gimli::DW_AT_artificial) =>
                {
                    class.fields.push(self.field(&child));
                }
                gimli::DW_TAG_subprogram => self.add_method(&child, &mut class),
                _ => {}
            }
        }
        classes.0.entry(name).or_default().push(class);
        Some(())
    }

    fn add_base(&mut self, inheritance: &Entry<'a>, class: &mut CppClass) -> Option<()> {
        let mut base = referenced_entry(self.unit, inheritance, gimli::DW_AT_type)?;
        for _ in 0..MAX_DEPTH {
            if base.tag() == gimli::DW_TAG_typedef {
                base = referenced_entry(self.unit, &base, gimli::DW_AT_type)?;
            }
        }

        let offset = number(inheritance, gimli::DW_AT_data_member_location);
        // An empty class has a size of one byte, but takes no room as a base.
        let is_empty = number(&base, gimli::DW_AT_byte_size) == Some(1);
        if base.has_attr(gimli::DW_AT_containing_type) || base.has_attr(gimli::DW_AT_declaration) {
            class.bases.push(CppBase { name: self.qualified_name(base.offset())?, offset });
        } else if !is_empty {
            // A virtual base has no fixed offset, and sorts last.
            let offset = offset.unwrap_or(class.size);
            class.fields.push(Field { offset, layout: self.layout_of(&base, 0) });
        }
        Some(())
    }

    fn add_method(&self, method: &Entry<'a>, class: &mut CppClass) {
        let is_operator = entry_name(self.unit, method).is_some_and(|name| name.starts_with("operator"));
        if class.method_symbol.is_none()
            && !is_operator
            && let Some(symbol) = method.attr_value(gimli::DW_AT_linkage_name)
            && let Ok(symbol) = self.unit.attr_string(symbol)
        {
            class.method_symbol = Some(symbol.to_string_lossy().into());
        }
    }

    fn field(&mut self, member: &Entry<'a>) -> Field {
        let layout = self.layout_of(member, 0);
        // A bit-field is taken to fill the unit of storage that it starts in.
        let by_bits = number(member, gimli::DW_AT_data_bit_offset).map(|bits| {
            let alignment = layout.map_or(1, |layout| layout.alignment);
            bits / 8 / alignment * alignment
        });
        let offset = number(member, gimli::DW_AT_data_member_location).or(by_bits).unwrap_or(0);

        // A packed class puts a field at an offset that its type's alignment wouldn't allow.
        let allowed_alignment = 1 << (offset | MAX_BYTES).trailing_zeros();
        let layout =
            layout.map(|layout| TypeLayout { alignment: layout.alignment.min(allowed_alignment), ..layout });
        Field { offset, layout }
    }

    /// Returns the layout of a type, or of the type of a member.
    fn layout_of(&mut self, entry: &Entry<'a>, depth: usize) -> Option<TypeLayout> {
        if let Some(&known) = self.layouts.get(&entry.offset()) {
            return known;
        }
        let natural = if depth < MAX_DEPTH { self.natural_layout(entry, depth + 1) } else { None };
        let layout = natural.map(|layout| TypeLayout {
            alignment: layout.alignment.max(requested_alignment(entry)),
            ..layout
        });
        self.layouts.insert(entry.offset(), layout);
        layout
    }

    fn natural_layout(&mut self, entry: &Entry<'a>, depth: usize) -> Option<TypeLayout> {
        let word_bytes = u64::from(self.unit.encoding().address_size).max(1);
        let size = number(entry, gimli::DW_AT_byte_size);
        let inner = referenced_entry(self.unit, entry, gimli::DW_AT_type);
        let aligned_to_size = |size: u64| TypeLayout { size, alignment: size.next_power_of_two() };

        match entry.tag() {
            gimli::DW_TAG_base_type => {
                let encoding = entry.attr_value(gimli::DW_AT_encoding);
                let is_complex =
                    encoding == Some(gimli::AttributeValue::Encoding(gimli::DW_ATE_complex_float));
                let size = size?;
                Some(TypeLayout { size, ..aligned_to_size(if is_complex { size / 2 } else { size }) })
            }
            gimli::DW_TAG_enumeration_type if size.is_some() => size.map(aligned_to_size),
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type
            | gimli::DW_TAG_unspecified_type => Some(aligned_to_size(word_bytes)),
            gimli::DW_TAG_ptr_to_member_type => {
                let words = if inner?.tag() == gimli::DW_TAG_subroutine_type { 2 } else { 1 };
                Some(TypeLayout { size: words * word_bytes, alignment: word_bytes })
            }
            gimli::DW_TAG_array_type => {
                let mut layout = self.layout_of(&inner?, depth)?;
                for dimension in self.children(entry.offset()) {
                    let by_bound = number(&dimension, gimli::DW_AT_upper_bound).map(|bound| bound + 1);
                    let length = number(&dimension, gimli::DW_AT_count).or(by_bound).unwrap_or(0);
                    layout.size = layout.size.saturating_mul(length).min(MAX_BYTES);
                }
                // A SIMD vector, such as `__m128`, is described as an array.
                Some(if entry.has_attr(gimli::DW_AT_GNU_vector) {
                    aligned_to_size(layout.size)
                } else {
                    layout
                })
            }
            gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => {
                let size = size?;
                let mut alignment = 1;
                for part in self.children(entry.offset()) {
                    if part.tag() == gimli::DW_TAG_inheritance || is_data_member(&part) {
                        alignment = alignment.max(self.layout_of(&part, depth)?.alignment);
                    }
                }
                Some(TypeLayout { size, alignment })
            }
            // What is left stands for another type: a member, a typedef, or a qualifier such as `const`.
            _ => self.layout_of(&inner?, depth),
        }
    }

    fn children(&self, parent: UnitOffset) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        if let Ok(mut tree) = self.unit.unit.entries_tree(Some(parent))
            && let Ok(root) = tree.root()
        {
            let mut children = root.children();
            while let Ok(Some(child)) = children.next() {
                entries.push(child.entry().clone());
            }
        }
        entries
    }

    fn qualified_name(&self, offset: UnitOffset) -> Option<String> {
        let mut names = Vec::new();
        for scope in iter::successors(Some(offset), |scope| self.parents.get(scope).copied()) {
            let entry = self.unit.entry(scope).ok()?;
            names.push(entry_name(self.unit, &entry).unwrap_or("(anonymous namespace)"));
        }
        names.reverse();
        Some(FOLDERS_OF_NAMELESS_TYPE.replace_all(&names.join("::"), " at $1").into())
    }
}

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value().filter(|&value| value < MAX_BYTES)
}

fn requested_alignment(entry: &Entry) -> u64 {
    number(entry, gimli::DW_AT_alignment).unwrap_or(1).next_power_of_two()
}

/// A static member is only declared in its class.
fn is_data_member(entry: &Entry) -> bool {
    entry.tag() == gimli::DW_TAG_member && !entry.has_attr(gimli::DW_AT_declaration)
}
