//! Tests of decisions that several folders make together.

mod canary_year;
