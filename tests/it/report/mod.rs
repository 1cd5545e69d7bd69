mod exports;
mod sample;
mod show;
