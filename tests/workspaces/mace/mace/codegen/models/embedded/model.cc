// The converter would put the weights here.
