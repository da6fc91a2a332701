//! Takes `enqueue|ticket PARTITIONS` or `decode CODEC`. It does that to 100-byte records inside [`counted`], for
//! Valgrind to count, and prints how many there were.

#[path = "../../../../../../benches/work/mod.rs"]
mod work;

use kafka_sansio::Compression;
use kafka_sansio::sim::Simulation;

pub fn run(args: &[String]) {
    if args[1] == "decode" {
        let log = work::log(args[2].parse().unwrap());
        counted(&mut || work::read(log.clone()));
    } else {
        Simulation::new(1).run(async |sim| {
            let (topic, values) =
                (work::topic(&sim, args[2].parse().unwrap(), Compression::None).await, work::values(100));
            let mut enqueue = || match args[1].as_str() {
                "ticket" => {
                    work::messages(&values).for_each(|it| drop(topic.try_enqueue_with_ticket(&it).unwrap()))
                }
                _ => work::messages(&values).for_each(|it| topic.try_enqueue(&it).unwrap()),
            };
            // The first round fills the pool.
            enqueue();
            topic.producer().flush().await.unwrap();
            counted(&mut enqueue);
            topic.producer().flush().await.unwrap();
        });
    }
    println!("{}", work::RECORDS);
}

#[inline(never)]
fn counted(work: &mut dyn FnMut()) {
    std::hint::black_box(work)();
    std::hint::black_box(());
}
