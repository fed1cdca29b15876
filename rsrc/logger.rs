//! The Logger interface as a trait, and the two printing loggers as plain structs.
//!
//! No struct here holds a vtable pointer. Each mechanism adds its own way to dispatch over these same types.

use core::cell::Cell;

use super::harness::shared::{ERROR, INFO, RED_ERROR, Text, print_count, print_line};

/// The interface that every mechanism implements, in every language.
pub trait Logger {
    /// Returns the type's name, without reading the object.
    fn name(&self) -> Text;

    /// Logs one message, and may update the object.
    fn log(&self, level: Text, message: Text);

    // These two are default methods. Each type gets its own copy of them, in which `self.log` is a static call.
    fn info(&self, message: Text) {
        self.log(INFO, message);
    }
    fn error(&self, message: Text) {
        self.log(ERROR, message);
    }
}

/// A logger that prints each line, and then how many lines it has logged.
pub struct SimpleLogger {
    pub prefix: Text,
    /// The number of lines logged. Several handles may point to one logger, so methods take `&self`, and this is a
    /// `Cell`.
    pub count: Cell<u32>,
}

impl SimpleLogger {
    pub fn new(prefix: Text) -> Self {
        let count = Cell::new(0);
        Self { prefix, count }
    }
}

impl Logger for SimpleLogger {
    fn name(&self) -> Text {
        Text::new(c"simple logger")
    }
    fn log(&self, level: Text, message: Text) {
        print_line(self.prefix, self.name(), level, message);
        self.count.update(|count| count.wrapping_add(1));
        print_count(self.count.get());
    }
}

/// A logger that overrides the default `error`, in order to print its level in red.
pub struct ColorLogger {
    pub prefix: Text,
}

impl Logger for ColorLogger {
    fn name(&self) -> Text {
        Text::new(c"color logger")
    }
    fn log(&self, level: Text, message: Text) {
        print_line(self.prefix, self.name(), level, message);
    }
    fn error(&self, message: Text) {
        self.log(RED_ERROR, message);
    }
}

/// Returns the two loggers of the demo, which every mechanism runs in order to show that it prints the same lines.
pub fn demo_loggers() -> (SimpleLogger, ColorLogger) {
    let prefix = Text::new(c"Meow~");
    (SimpleLogger::new(Text::new(c"Nya~")), ColorLogger { prefix })
}

/// Runs one logger's part of the demo.
pub fn greet<L: Logger + ?Sized>(logger: &L) {
    // This hides which type is behind a handle, so that the compiler can't devirtualise the calls.
    let logger = core::hint::black_box(logger);
    logger.info(Text::new(c"starts"));
    logger.error(Text::new(c"error happens"));
}
