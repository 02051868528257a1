//! The launcher, installed under five names. It runs before every hook, so it links nothing but
//! `acc_launcher`.

#[path = "../product.rs"]
mod product;

fn main() -> std::process::ExitCode {
    product::launch()
}
