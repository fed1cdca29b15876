//! If order doesn't matter, how fast are areas summed over a vector for each type?

const POLYGONS_IN_100: u64 = 25;
const CORNERS: usize = 3;

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u32);
struct Rectangle(u32, u32);
struct Circle(u32);
struct Polygon([[i32; 2]; CORNERS]);

impl Shape for Square {
    fn area(&self) -> u64 {
        u64::from(self.0 * self.0)
    }
}

impl Shape for Rectangle {
    fn area(&self) -> u64 {
        u64::from(self.0 * self.1)
    }
}

impl Shape for Circle {
    fn area(&self) -> u64 {
        u64::from(self.0 * self.0 * 201 / 64)
    }
}

impl Shape for Polygon {
    fn area(&self) -> u64 {
        let edges = (0..CORNERS).map(|corner| (self.0[corner], self.0[(corner + 1) % CORNERS]));
        let twice: i64 = edges.map(|([x0, y0], [x1, y1])| i64::from(x0 * y1 - x1 * y0)).sum();
        twice.unsigned_abs() / 2
    }
}

/// Every design makes the same shape of the same random number.
fn kind(roll: u64) -> u64 {
    if roll % 100 < POLYGONS_IN_100 { 3 } else { roll / 100 % 3 }
}

fn length(roll: &mut u64) -> u32 {
    (random(roll) % 1000) as u32
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

#[derive(Default)]
pub struct State {
    squares: Vec<Square>,
    rectangles: Vec<Rectangle>,
    circles: Vec<Circle>,
    polygons: Vec<Polygon>,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let mut state = State::default();
    for _ in 0..size {
        let mut roll = random(&mut seed);
        match kind(roll) {
            0 => state.squares.push(Square(length(&mut roll))),
            1 => state.rectangles.push(Rectangle(length(&mut roll), length(&mut roll))),
            2 => state.circles.push(Circle(length(&mut roll))),
            _ => state
                .polygons
                .push(Polygon([[(); 2]; CORNERS].map(|corner| corner.map(|()| length(&mut roll) as i32)))),
        }
    }
    Box::new(state)
}

fn total(shapes: &[impl Shape]) -> u64 {
    shapes.iter().map(Shape::area).sum()
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    total(&state.squares) + total(&state.rectangles) + total(&state.circles) + total(&state.polygons)
}
