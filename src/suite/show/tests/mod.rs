mod sharing;
mod studies;
