//! The mechanism rust-enum: the types form a closed set, and every method is a `match` on the object's tag.

use super::super::harness::abi::{Family, LoggerType, Mechanism, Survey};
use super::super::harness::closed_set::{ClosedSet, by_pointer, in_place, type_row};
use super::super::harness::quiet::{QuietLogger, Specimen, each_of_64};
use super::super::harness::shared::Text;
use super::super::logger::{ColorLogger, Logger, SimpleLogger, demo_loggers, greet};

/// Declares an enum with one variant for each logger type, and implements `Logger` for it by forwarding each method to
/// the variant. This is the code that the crate enum_dispatch generates. The enum may have one `const BUSY: bool`.
macro_rules! enum_of_loggers {
    ($Enum:ident $(<$BUSY:ident>)? { $($Variant:ident($Type:ty)),* }) => {
        enum $Enum $(<const $BUSY: bool>)? {
            $($Variant($Type)),*
        }

        impl $(<const $BUSY: bool>)? Logger for $Enum $(<$BUSY>)? {
            #[inline]
            fn name(&self) -> Text {
                match self { $(Self::$Variant(logger) => logger.name()),* }
            }
            #[inline]
            fn log(&self, level: Text, message: Text) {
                match self { $(Self::$Variant(logger) => logger.log(level, message)),* }
            }
            #[inline]
            fn info(&self, message: Text) {
                match self { $(Self::$Variant(logger) => logger.info(message)),* }
            }
            #[inline]
            fn error(&self, message: Text) {
                match self { $(Self::$Variant(logger) => logger.error(message)),* }
            }
        }
    };
}

enum_of_loggers!(AnyLogger { Simple(SimpleLogger), Color(ColorLogger) });

extern "C" fn demo() {
    let (simple, color) = demo_loggers();
    for logger in &[AnyLogger::Simple(simple), AnyLogger::Color(color)] {
        greet(logger);
    }
}

// The rest of this file is for the harness: how to draw a logger, and the sets of quiet loggers that are timed.

extern "C" fn describe(survey: &mut Survey) {
    let object = AnyLogger::Simple(SimpleLogger::make());
    let AnyLogger::Simple(logger) = &object else { return };
    survey.diagram(c"", c"");
    survey.logger(&object, logger);
    // An enum's tag has no name to take the address of, so all that lies outside the logger is drawn as one field.
    survey.remainder(c"tag and its padding", &object, logger);
}

/// Declares an enum of quiet loggers, given each variant's name and number, and implements [`ClosedSet`] for it.
macro_rules! quiet_set {
    ($Enum:ident $($Variant:ident $k:literal)*) => {
        enum_of_loggers!($Enum<BUSY> { $($Variant(QuietLogger<$k, BUSY>)),* });

        impl<const BUSY: bool> ClosedSet for $Enum<BUSY> {
            const BUSY: bool = BUSY;
            const TYPES: &[LoggerType] = &[$(type_row::<Self, $k>()),*];

            fn variant(index: usize) -> Self {
                match index { $($k => Self::$Variant(Specimen::make()),)* _ => unreachable!() }
            }
            fn count(&self) -> u32 {
                match self { $(Self::$Variant(logger) => logger.count()),* }
            }
        }
    };
}

// A compiler may turn a `match` into comparisons or into a jump table, depending on the number of variants. So the sets
// come in several sizes.
quiet_set!(Two T0 0 T1 1);
quiet_set!(Three T0 0 T1 1 T2 2);
quiet_set!(Four T0 0 T1 1 T2 2 T3 3);
quiet_set!(Eight T0 0 T1 1 T2 2 T3 3 T4 4 T5 5 T6 6 T7 7);
each_of_64!(quiet_set!(SixtyFour));

/// Expands to an array with four families for each enum: quiet and busy, both in place and behind pointers.
macro_rules! families {
    ($($Enum:ident)*) => {
        [$(in_place::<$Enum<false>>(), in_place::<$Enum<true>>(),
           by_pointer::<$Enum<false>>(), by_pointer::<$Enum<true>>()),*]
    };
}

const FAMILIES: &[Family] = &families!(Two Three Four Eight SixtyFour);

#[unsafe(export_name = "vb_rust_enum")]
static EXPORTED: Mechanism = Mechanism::new(FAMILIES, demo, describe);
