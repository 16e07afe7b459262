"""What Kx's tests and benchmark share. It is not a public interface."""
