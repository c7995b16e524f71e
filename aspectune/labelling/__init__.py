"""`label`: a language model labels texts, and so gives weak labels."""
