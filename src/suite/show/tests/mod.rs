mod answers;
mod comparing;
mod selfcheck;
mod sharing;
mod studies;
