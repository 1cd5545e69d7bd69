mod exports;
mod sample;
mod show;
mod verify;
