//! Checks that docs/reference.md describes every field that the program writes.
