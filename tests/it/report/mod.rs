mod exports;
mod regressions;
mod sample;
mod show;
mod verdict;
mod verify;
