SELECT day, total FROM daily;
