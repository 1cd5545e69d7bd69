mod expectations;
mod isolation;
mod publishing;
mod scheduling;
mod signals;
mod steps;
mod supervision;
mod totals;
