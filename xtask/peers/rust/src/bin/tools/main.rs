//! The benchmark's helpers, in one program because each takes long to link. The first argument names one.

mod instructions;
mod observer;
mod resources;
mod steward;

fn main() {
    let args = Vec::from_iter(std::env::args().skip(1));
    match args[0].as_str() {
        "instructions" => instructions::run(&args),
        "observer" => observer::run(&args),
        "resources" => resources::run(&args),
        "steward" => steward::run(&args),
        other => panic!("there is no tool {other}"),
    }
}
