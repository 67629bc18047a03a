"""Tables, arrays and images, in and out."""
