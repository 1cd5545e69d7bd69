//! Follows a terminal's colour codes, and writes the resulting style as CSS.

/// How a terminal draws text at one moment. The colours are CSS values.
#[derive(Default, PartialEq)]
pub struct TerminalStyle {
    foreground: Option<String>,
    background: Option<String>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
    inverse: bool,
}

impl TerminalStyle {
    /// Applies the codes of one "Select Graphic Rendition" sequence.
    pub fn apply(&mut self, codes: &[u8]) {
        let mut codes = codes.iter().copied();
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                3 => self.italic = true,
                4 => self.underline = true,
                7 => self.inverse = true,
                22 => {
                    self.bold = false;
                    self.dim = false;
                }
                23 => self.italic = false,
                24 => self.underline = false,
                27 => self.inverse = false,
                30..=37 => self.foreground = Some(palette_colour(code - 30)),
                38 => self.foreground = extended_colour(&mut codes),
                39 => self.foreground = None,
                40..=47 => self.background = Some(palette_colour(code - 40)),
                48 => self.background = extended_colour(&mut codes),
                49 => self.background = None,
                // The bright colours follow the eight normal ones in the palette.
                90..=97 => self.foreground = Some(palette_colour(code - 90 + 8)),
                100..=107 => self.background = Some(palette_colour(code - 100 + 8)),
                _ => {}
            }
        }
    }

    pub fn css(&self) -> String {
        let mut foreground = self.foreground.as_deref();
        let mut background = self.background.as_deref();
        if self.inverse {
            foreground = self.background.as_deref().or(Some("var(--c0)"));
            background = self.foreground.as_deref().or(Some("var(--c7)"));
        }
        let mut css = String::new();
        if let Some(colour) = foreground {
            css.push_str(&format!("color:{colour};"));
        }
        if let Some(colour) = background {
            css.push_str(&format!("background:{colour};"));
        }
        for (is_on, declaration) in [
            (self.bold, "font-weight:700;"),
            (self.dim, "opacity:.7;"),
            (self.italic, "font-style:italic;"),
            (self.underline, "text-decoration:underline;"),
        ] {
            if is_on {
                css.push_str(declaration);
            }
        }
        css
    }
}

/// Reads what follows code 38 or 48: either `5;index` or `2;red;green;blue`.
fn extended_colour(codes: &mut impl Iterator<Item = u8>) -> Option<String> {
    match codes.next()? {
        5 => codes.next().map(palette_colour),
        _ => Some(hex_colour([codes.next()?, codes.next()?, codes.next()?])),
    }
}

/// Returns one of a terminal's 256 colours: 16 that the page defines, a 6×6×6 cube, and 24 greys.
fn palette_colour(index: u8) -> String {
    match index {
        0..16 => format!("var(--c{index})"),
        16..232 => {
            let cell = index - 16;
            hex_colour([cell / 36, cell / 6 % 6, cell % 6].map(cube_brightness))
        }
        232.. => {
            let grey = 8 + 10 * (index - 232);
            hex_colour([grey, grey, grey])
        }
    }
}

fn cube_brightness(step: u8) -> u8 {
    if step == 0 { 0 } else { 55 + 40 * step }
}

fn hex_colour(red_green_blue: [u8; 3]) -> String {
    format!("#{}", hex::encode(red_green_blue))
}
