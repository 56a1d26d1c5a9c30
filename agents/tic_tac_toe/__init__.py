"""What only tic-tac-toe needs: its solver and the TD learner."""
