"""Each model's accuracy in each subject: overall, by hemisphere and by region. Every study gets it."""
