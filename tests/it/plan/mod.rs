mod fingerprint;
mod selection;
mod stability;
